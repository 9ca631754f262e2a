"""All that reports need of a run, from its folder or from an exported file."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.reports.results.exports import Record, read_export
from experiments.runs.folder import UNKNOWN_PROVENANCE, RunFolder
from experiments.runs.migrations import flatten
from experiments.runs.sharing import without_home
from experiments.runs.spreadsheets import unescaped
from experiments.tasks.data.sizes import ROLLED_OUT_TRAJECTORIES
from qvirl import InputError

CURVE_POINTS, FEWEST_CURVE_POINTS = 30, 2
# These columns of a run's tables hold users' names, which may look like numbers or like "NA".
NAME_COLUMNS = dict.fromkeys(["term", "coordinate", "x_name", "y_name"], str)
# A record keeps this many of a reward's leading terms, and every true one.
LEADING_TERMS = 8
# A record holds these tables in any case, as lines.
KEPT_AS_LINES = "calibration", "rounds", "steps"


def load_records(sources: Sequence[Path]) -> list[Record]:
    """Read the runs in `sources`, which are folders or exports.

    A job that was run twice with the same code and data counts once: by its last finished run, if
    it has one.
    """
    found = [record for source in sources for record in _read(source.expanduser())]
    found = [_shareable(_with_provenance(record, found)) for record in found]
    found.sort(key=lambda run: (run["status"] == "finished", run["provenance"].get("started", "")))
    latest = {_job(record): record for record in found}
    return [latest[job] for job in sorted(latest)]


def _shareable(record: Record) -> Record:
    """Reports never show `folder`, which they read from."""
    return record | without_home({key: value for key, value in record.items() if key != "folder"})


def _with_provenance(record: Record, others: Sequence[Record]) -> Record:
    """A run whose result is damaged is counted among the other seeds of its job."""
    if record["provenance"] != UNKNOWN_PROVENANCE:
        return record
    known = [run for run in others if run["provenance"] != UNKNOWN_PROVENANCE]
    peers = [run for run in known if run["settings"] == record["settings"]] or [record]
    return record | {"provenance": peers[-1]["provenance"]}


def tables_of(record: Record) -> dict[str, str]:
    """Return the tables behind the figures of one run's `record`, as CSV text by their names."""
    if "folder" not in record or record["status"] != "finished":
        return record.get("tables", {})
    paths = sorted(RunFolder(Path(record["folder"])).figures.glob("*.csv"))
    return {path.stem: path.read_text("utf-8") for path in paths if path.stem not in KEPT_AS_LINES}


def parse(table: str) -> pd.DataFrame:
    """Parse a `table` from `tables_of`."""
    cells = pd.read_csv(
        io.StringIO(table), dtype=NAME_COLUMNS, keep_default_na=False, na_values=[""]
    )
    return cells.assign(**{name: cells[name].map(unescaped) for name in cells.filter(NAME_COLUMNS)})


def _read(source: Path) -> list[Record]:
    if source.is_file():
        return read_export(source)
    candidates = (RunFolder(path.parent) for path in sorted(source.rglob("config.yaml")))
    folders = [run for run in candidates if run.result.exists() or run.started.exists()]
    if not folders:
        raise InputError(f"there are no runs under {source}")
    return [_read_folder(folder) for folder in folders]


def _read_folder(folder: RunFolder) -> Record:
    result = folder.read_result()
    settings = flatten(folder.read_settings())
    record: Record = result | {
        "folder": str(folder.path),
        "settings": {name: value for name, value in settings.items() if name != "seed"},
    }
    _spell_out_size(record["settings"])
    if result["status"] == "finished":
        record |= {
            "calibration": _read_lines(folder.figures / "calibration.csv", "level", "coverage"),
            "rounds": _read_lines(folder.figures / "rounds.csv", "round", "value"),
            "steps": _read_lines(folder.figures / "steps.csv", "steps", "value"),
            "curve": _learning_curve(folder),
        }
        if (terms := folder.figures / "terms.csv").exists():
            record["terms"] = _leading_terms(terms)
    return record


def _leading_terms(path: Path) -> list[dict[str, Any]]:
    table = parse(path.read_text("utf-8"))
    true = table["true"].fillna(0) != 0 if "true" in table else False
    return json.loads(table[(table.index < LEADING_TERMS) | true].to_json(orient="records"))


def _spell_out_size(settings: dict[str, str]) -> None:
    """Make the default size and the same number given by hand one setting."""
    if settings.get("demos.trajectories") == "None":
        if settings["demos.transitions"] != "None":
            settings["demos.trajectories"] = "1"
        elif settings["demos.path"] == "None":
            settings["demos.trajectories"] = str(ROLLED_OUT_TRAJECTORIES)


def _read_lines(path: Path, x: str, y: str) -> dict[str, dict[str, float]]:
    """Read `y` by `x` for each quantity. In a run of several methods, its name has a prefix."""
    if not path.exists():
        return {}
    table = pd.read_csv(path).dropna()
    names = table["method"] + "/" + table["quantity"] if "method" in table else table["quantity"]
    return {
        str(name): dict(zip(rows[x].astype(str), rows[y].round(4), strict=True))
        for name, rows in table.groupby(names)
    }


def _learning_curve(folder: RunFolder) -> dict[str, Any] | None:
    """Thin out an agent's returns, or else the loss of the phase with the most steps."""
    phases: dict[tuple[str, str], dict[int, float]] = {}
    with suppress(FileNotFoundError):
        for line in folder.history.read_bytes().splitlines():
            row = json.loads(line)
            for name in {"return", "loss", "critic_loss"} & set(row):
                if np.isfinite(row[name]):
                    phases.setdefault((row["phase"], name), {})[row["step"]] = row[name]
    curves = {key: points for key, points in phases.items() if len(points) >= FEWEST_CURVE_POINTS}
    if not curves:
        return None
    # Of equals, the last is the final fit.
    phase, name = max(reversed(curves), key=lambda key: (key[1] == "return", max(curves[key])))
    points = np.array(sorted(curves[phase, name].items()))
    means = [part.mean(0) for part in np.array_split(points, min(len(points), CURVE_POINTS))]
    return {"quantity": name, "points": [[round(step), float(f"{y:.4g}")] for step, y in means]}


def _job(record: Record) -> tuple[str, str, str, str]:
    settings = json.dumps(record["settings"], sort_keys=True)
    seed = str(record["seed"]).rjust(20)
    return str(record["method"]), settings, record["provenance"]["inputs_hash"], seed
