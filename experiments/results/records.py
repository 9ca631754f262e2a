"""All that reports need of a run, from its folder or from an exported file."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.results.exports import Record, read_export
from experiments.runs.folder import RunFolder
from experiments.runs.identity import settings_of
from qvirl import InputError

ROLLED_OUT_BY_DEFAULT = 10
CURVE_POINTS = 30
# Settings that older runs lack, by their class's name, with the values that those runs had.
ADDED_SETTINGS = {
    "RBFKernel": {"smoothness": "1.0"},
    "Simulator": {"mass": "1.0", "friction": "1.0"},
    "DemonstrationSource": {"held_out_trajectories": "5", "max_gigabytes": "2.0"},
    **{method: {"components": "1"} for method in ("QVIRL", "ValueWalk", "AVRIL")},
}
FEWEST_CURVE_POINTS = 2


def load_records(sources: Sequence[Path]) -> list[Record]:
    """A job that was run twice counts once: by its last finished run, if it has one."""
    found = [record for source in sources for record in _read(source.expanduser())]
    found = [record | {"settings": _completed(record["settings"])} for record in found]
    found.sort(key=lambda run: (run["status"] == "finished", run["provenance"].get("started", "")))
    latest = {_job(record): record for record in found}
    return [latest[job] for job in sorted(latest)]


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


def _completed(settings: dict[str, str]) -> dict[str, str]:
    """So that a newer version's setting, left at its default, tells no runs apart."""
    added = {
        key.removesuffix("_target_") + name: value
        for key, target in settings.items()
        if key.endswith("_target_")
        for name, value in ADDED_SETTINGS.get(target.rpartition(".")[2], {}).items()
    }
    return settings | {key: value for key, value in added.items() if key not in settings}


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
