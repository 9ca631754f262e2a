"""All that reports need of a run, from its folder or from an exported file."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.runs.folder import RunFolder
from experiments.runs.identity import settings_of
from qvirl import InputError
from qvirl.atomic import write_whole

# The run's result, with `settings`, `calibration`, `rounds`, `curve`, and perhaps its `folder`
# or its figures' `tables`.
Record = dict[str, Any]

EXPORT_VERSION = 1
ROLLED_OUT_BY_DEFAULT = 10
CURVE_POINTS = 30
FEWEST_CURVE_POINTS = 2


def load_records(sources: Sequence[Path]) -> list[Record]:
    """A job that was run twice counts once: by its last finished run, if it has one."""
    found = [record for source in sources for record in _read(source.expanduser())]
    found.sort(key=lambda run: (run["status"] == "finished", run["provenance"].get("started", "")))
    latest = {_job(record): record for record in found}
    return [latest[job] for job in sorted(latest)]


def export(records: Iterable[Record], path: Path) -> None:
    """One line a run, whose settings and provenance are given as changes from the line before."""
    lines: list[Any] = [{"export_version": EXPORT_VERSION}]
    before: Record = {"settings": {}, "provenance": {}}
    for record in records:
        line = {key: value for key, value in record.items() if key != "folder"}
        for key in before:
            line[key] = _changes(before[key], record[key])
            before[key] = record[key]
        lines.append(line)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, "".join(f"{json.dumps(x, separators=(',', ':'))}\n" for x in lines).encode())


def _changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in new.items() if key not in old or old[key] != value}
    return {"set": changed, "unset": [key for key in old if key not in new]}


def _read(source: Path) -> list[Record]:
    if source.is_file():
        return _read_export(source)
    candidates = (RunFolder(path.parent) for path in sorted(source.rglob("config.yaml")))
    folders = [run for run in candidates if run.result.exists() or run.started.exists()]
    if not folders:
        raise InputError(f"there are no runs under {source}")
    return [_read_folder(folder) for folder in folders]


def _read_export(path: Path) -> list[Record]:
    try:
        head, *records = map(json.loads, filter(bytes.strip, path.read_bytes().splitlines()))
        if head["export_version"] != EXPORT_VERSION:
            raise ValueError("a newer qvirl wrote it")
        before: Record = {"settings": {}, "provenance": {}}
        for record in records:
            for key, old in before.items():
                kept = {k: v for k, v in old.items() if k not in record[key]["unset"]}
                record[key] = before[key] = kept | record[key]["set"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a file from `qvirl export`: {error}") from error
    return records


def _read_folder(folder: RunFolder) -> Record:
    result = folder.read_result()
    settings = pd.json_normalize([settings_of(folder.read_config())]).astype(object).iloc[0]
    record: Record = result | {
        "folder": str(folder.path),
        "settings": {str(name): str(value) for name, value in settings.drop("seed").items()},
    }
    _spell_out_size(record["settings"])
    if result["status"] == "finished":
        record |= {
            "calibration": _lines(folder.figures / "calibration.csv", "level", "coverage"),
            "rounds": _lines(folder.figures / "rounds.csv", "round", "value"),
            "curve": _curve(folder),
        }
    return record


def _spell_out_size(settings: dict[str, str]) -> None:
    """So that a default and the same number given by hand are one setting."""
    if settings.get("demos.trajectories") == "None":
        if settings["demos.transitions"] != "None":
            settings["demos.trajectories"] = "1"
        elif settings["demos.path"] == "None":
            settings["demos.trajectories"] = str(ROLLED_OUT_BY_DEFAULT)


def _lines(path: Path, x: str, y: str) -> dict[str, dict[str, float]]:
    """`y` by `x`, for each quantity. In a run of several methods, its name has a prefix."""
    if not path.exists():
        return {}
    table = pd.read_csv(path).dropna()
    names = table["method"] + "/" + table["quantity"] if "method" in table else table["quantity"]
    return {
        str(name): dict(zip(rows[x].astype(str), rows[y].round(4), strict=True))
        for name, rows in table.groupby(names)
    }


def _curve(folder: RunFolder) -> dict[str, Any] | None:
    """An agent's returns, or else the loss of the phase with the most steps."""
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
