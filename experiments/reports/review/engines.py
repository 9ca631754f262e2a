"""How far each QVIRL run is from the ValueWalk run that sampled the same model."""

from collections.abc import Sequence
from pathlib import Path

from experiments.evaluation.distances import distances
from experiments.reports.results.exports import Record
from experiments.runs.folder import RunFolder
from qvirl import InputError
from qvirl.storage import load_model

ENGINE_SETTINGS = "method._target_", "method.name", "method.elbo.", "method.nuts."


def with_engine_distances(records: Sequence[Record]) -> list[Record]:
    """Add to `records` the metrics of `qvirl compare` where both models are at hand."""
    usable = [run for run in records if run["status"] == "finished" and "folder" in run]
    sampled = {_model(run): run for run in usable if _is(run, "ValueWalk")}
    measured = {}
    for run in usable:
        if _is(run, "QVIRL") and (other := sampled.get(_model(run))):
            ours, theirs = (RunFolder(Path(each["folder"])) for each in (run, other))
            try:
                policy, reference, demos = map(
                    load_model, (ours.model, theirs.model, ours.demonstrations)
                )
            except InputError:  # Runs are often sent without their models.
                continue
            if demos.held_out is not None:
                measured[run["folder"]] = distances(policy, reference, demos.held_out)
    return [
        run | {"metrics": run["metrics"] | measured.get(run.get("folder"), {})} for run in records
    ]


def _is(run: Record, engine: str) -> bool:
    return run["settings"].get("method._target_", "").partition("@")[0] == engine


def _model(run: Record) -> tuple[object, ...]:
    settings = {k: v for k, v in run["settings"].items() if not k.startswith(ENGINE_SETTINGS)}
    return run["seed"], run["provenance"]["inputs_hash"], *sorted(settings.items())
