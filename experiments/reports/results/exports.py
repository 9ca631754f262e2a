"""Runs without their models, as JSON lines."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from experiments.runs.migrations import FORMAT_VERSION, migrate_flat
from qvirl import InputError
from qvirl.support.atomic import write_whole

# A run's result, with `settings`, `calibration`, `rounds`, `steps`, `curve`, and perhaps its
# reward's `terms`, and its `folder` or its figures' `tables`.
Record = dict[str, Any]

EXPORT_VERSION = 2


def export(records: Sequence[Record], path: Path) -> None:
    """Write `records` to `path`. Settings and provenance are changes from the line before."""
    lines: list[Any] = [
        {"export_version": EXPORT_VERSION, "run_format": FORMAT_VERSION, "runs": len(records)}
    ]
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


def read_export(path: Path) -> list[Record]:
    """Read the runs in the export at `path`, migrating those of earlier versions."""
    try:
        head, *records = map(json.loads, filter(bytes.strip, path.read_bytes().splitlines()))
        if head["export_version"] > EXPORT_VERSION or head.get("run_format", 1) > FORMAT_VERSION:
            raise ValueError("a newer qvirl wrote it")
        if head.get("runs", len(records)) != len(records):  # Version 1 has no count.
            raise ValueError(f"it holds {len(records)} of its {head['runs']} runs")
        before: Record = {"settings": {}, "provenance": {}}
        for record in records:
            for key, old in before.items():
                kept = {k: v for k, v in old.items() if k not in record[key]["unset"]}
                record[key] = before[key] = kept | record[key]["set"]
            record["settings"] = migrate_flat(record["settings"], head.get("run_format", 1))
            record.pop("folder", None)  # An export may not point reports at other files.
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a file from `qvirl export`: {error}") from error
    return records
