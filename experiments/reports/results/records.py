"""All that reports need of a run, from its folder or from an exported file."""

import json
from collections.abc import Sequence
from pathlib import Path

from experiments.reports.results.curves import learning_curve, read_lines
from experiments.reports.results.exports import Record, read_export
from experiments.reports.results.settings import spell_out_size
from experiments.runs.folder import UNKNOWN_PROVENANCE, RunFolder
from experiments.runs.migrations import flatten
from experiments.runs.sharing import without_home
from qvirl import InputError


def load_records(sources: Sequence[Path]) -> list[Record]:
    """A job that was run twice counts once: by its last finished run, if it has one."""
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
    spell_out_size(record["settings"])
    if result["status"] == "finished":
        record |= {
            "calibration": read_lines(folder.figures / "calibration.csv", "level", "coverage"),
            "rounds": read_lines(folder.figures / "rounds.csv", "round", "value"),
            "curve": learning_curve(folder),
        }
    return record


def _job(record: Record) -> tuple[str, str, str, str]:
    settings = json.dumps(record["settings"], sort_keys=True)
    seed = str(record["seed"]).rjust(20)
    return str(record["method"]), settings, record["provenance"]["inputs_hash"], seed
