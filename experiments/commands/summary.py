"""`qvirl summary`: the runs under a folder, pooled over seeds and over nothing else."""

from pathlib import Path
from typing import Any

import pandas as pd
from scipy import stats

from experiments.runs.folder import RunFolder
from experiments.runs.identity import settings_of
from qvirl import InputError


def main(runs: Path, csv: Path | None) -> None:
    candidates = (RunFolder(path.parent) for path in sorted(runs.rglob("config.yaml")))
    folders = [run for run in candidates if run.result.exists() or run.started.exists()]
    if not folders:
        raise InputError(f"there are no runs under {runs}")
    results = [folder.read_result() for folder in folders]
    settings = pd.DataFrame(map(_conditions, folders, results)).fillna("-")
    tables = []
    for _, group in settings.groupby(list(settings), sort=False):
        members = [results[i] for i in group.index]
        # A setting that only some methods have tells runs apart only within such a method.
        peers = settings[settings["method"] == group["method"].iloc[0]]
        shown = ["method", "env.id", *peers.columns[peers.nunique() > 1]]
        values = group.iloc[0][list(dict.fromkeys(shown))]
        label = " ".join(f"{name}={value}" for name, value in values.items() if value != "-")
        print(label, describe(members), sep="\n", end="\n\n")
        tables += [_rows(label, result) for result in members]
    if csv is not None:
        pd.concat(tables).dropna(axis=1, how="all").to_csv(csv, index=False, float_format="%.4g")


def describe(results: list[dict[str, Any]]) -> str:
    """Each metric's mean, its 95% t interval, and its value for every finished seed.

    Runs of several methods each get one column a method, and leave the seeds to the CSV.
    """
    finished = {run["seed"]: run["metrics"] for run in results if run["status"] == "finished"}
    headline = f"{len(finished)} of {len({run['seed'] for run in results})} seeds finished"
    if not finished:
        return headline
    table = pd.DataFrame(finished, dtype=float).sort_index(axis=1).dropna(how="all")
    reach = stats.t.ppf(0.975, table.count(axis=1) - 1) * table.sem(axis=1)
    summary = pd.concat([table.mean(axis=1), reach], axis=1, keys=["mean", "+-"])
    if all("/" in name for name in summary.index):
        return f"{headline}\n{_side_by_side(summary)}"
    whole = summary.join(table.add_prefix("seed "))
    return f"{headline}\n{whole.to_string(float_format='{:.4g}'.format, na_rep='-')}"


def _side_by_side(summary: pd.DataFrame) -> str:
    cells = summary["mean"].map("{:.4g}".format) + summary["+-"].map(" +- {:.2g}".format)
    cells.index = cells.index.str.split("/", n=1, expand=True)
    return cells.str.removesuffix(" +- nan").unstack(0).to_string(na_rep="-")


def _rows(label: str, result: dict[str, Any]) -> pd.DataFrame:
    """One row for each method in the run."""
    by_method: dict[str, dict[str, float]] = {}
    for name, value in result["metrics"].items():
        method, _, metric = name.rpartition("/")
        if value is not None:
            by_method.setdefault(method or result["method"], {})[metric] = value
    about = {"group": label, "seed": result["seed"], "status": result["status"]}
    rows = (by_method or {result["method"]: {}}).items()
    return pd.DataFrame([about | {"method": method} | metrics for method, metrics in rows])


def _conditions(folder: RunFolder, result: dict[str, Any]) -> dict[str, str]:
    settings = pd.json_normalize(settings_of(folder.read_config())).iloc[0].drop("seed")
    origin = result["provenance"]
    return {
        "method": result["method"],
        **{str(name): str(value) for name, value in settings.items()},
        "inputs": origin["inputs_hash"][:10],
    }
