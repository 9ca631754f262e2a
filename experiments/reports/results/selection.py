"""Which runs a report shows, and under which names."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from experiments.reports.results.exports import Record
from experiments.reports.results.records import load_records
from experiments.reports.results.table import Results
from qvirl import InputError


def load_results(
    runs: Sequence[Path],
    select: Sequence[str] = (),
    names: Sequence[Sequence[str]] = (),
    reference: str | None = None,
    all_versions: bool = False,
    measure_more: Callable[[list[Record]], list[Record]] = list,
) -> Results:
    """Read runs for a report.

    Args:
        runs: Folders with runs under them, or exports.
        select: Conditions that a run must meet, each `KEY=A,B` or `KEY!=A,B`.
        names: Pairs of a method, a task or a setting, and its display name.
        reference: The method that the others are compared with. By default it is QVIRL.
        all_versions: Keep a job's earlier runs, made with other code or data, beside its latest.
        measure_more: Adds metrics to the chosen runs.
    """
    records = load_records(runs)
    for condition in select:
        records = _meeting(condition, records)
    kept = records if all_versions else _latest(records)
    chosen = {label: name for label, name in names}  # noqa: C416
    return Results.of(measure_more(kept), chosen, reference, len(records) - len(kept))


def require_metrics(results: Results, metrics: Iterable[str]) -> None:
    """Raise an `InputError` that suggests the nearest name if `results` lack one of `metrics`."""
    for metric in metrics:
        if metric not in results.metric_names:
            hint = suggestion(metric, results.metric_names)
            raise InputError(f"these runs have no metric {metric}. {hint}")


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return a sentence with the `known` name that is nearest to `typed`, or with all of them."""
    known = sorted(known)
    nearest = difflib.get_close_matches(typed, known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"They have: {', '.join(known)}"


def _meeting(condition: str, records: list[Record]) -> list[Record]:
    if not (match := re.fullmatch(r"([^=!]+)(!?)=(.*)", condition)):
        raise InputError(f"--select takes KEY=VALUE or KEY!=VALUE, got {condition}")
    key, negated, text = match.groups()
    about = [
        run["settings"] | {name: str(run[name]) for name in ("method", "env", "seed")}
        for run in records
    ]
    if not (values := {each[key] for each in about if key in each}):
        hint = suggestion(key, {name for each in about for name in each})
        raise InputError(f"these runs have no setting {key}. {hint}")
    wanted = {text} if text in values else set(text.split(","))
    if missing := sorted(wanted - values):
        raise InputError(f"no run has {key}={missing[0]}. {suggestion(missing[0], values)}")
    met = [(each.get(key) in wanted) != bool(negated) for each in about]
    if not any(met):
        raise InputError(f"no run is left by {condition}")
    return [run for run, kept in zip(records, met, strict=True) if kept]


def _latest(records: list[Record]) -> list[Record]:
    """Keep each job's last run, even if it failed: an earlier one would hide the failure."""

    def job(run: Record) -> str:
        return json.dumps([run["method"], run["settings"], run["seed"]], sort_keys=True)

    by_time = sorted(records, key=lambda run: run["provenance"].get("started", ""))
    latest = {job(run): run for run in by_time}
    return [run for run in records if latest[job(run)] is run]
