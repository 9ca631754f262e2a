"""`qvirl summary`: the runs under a folder, pooled over seeds and over nothing else."""

from pathlib import Path
from typing import Any

import pandas as pd

from experiments.reports.figures.spreadsheets import write_csv
from experiments.reports.results.groups import find_groups
from experiments.reports.results.intervals import mean_interval


def main(runs: Path, csv: Path | None) -> None:
    tables = []
    for group in find_groups(runs):
        print(group.label, describe(group.results), sep="\n", end="\n\n")
        tables += [_rows(group.label, result) for result in group.results]
    if csv is not None:
        write_csv(pd.concat(tables).dropna(axis=1, how="all"), csv, digits=4)


def describe(results: list[dict[str, Any]]) -> str:
    """Each metric's mean, its 95% t interval, and its value for every finished seed.

    Runs of several methods each get one column a method, and leave the seeds to the CSV.
    """
    finished = {run["seed"]: run["metrics"] for run in results if run["status"] == "finished"}
    headline = f"{len(finished)} of {len({run['seed'] for run in results})} seeds finished"
    if not finished:
        return headline
    table = pd.DataFrame(finished, dtype=float).sort_index(axis=1).dropna(how="all")
    means = pd.DataFrame(map(mean_interval, table.to_numpy()), table.index)
    summary = pd.DataFrame({"mean": means["estimate"], "+-": means["high"] - means["estimate"]})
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
