"""A job from start to result: skipped if it is done, and recorded however it ends."""

import inspect
import logging
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock
from omegaconf import DictConfig

from experiments.evaluation.report import Report, format_reasons
from experiments.reports.figures.run_figures import draw_figures
from experiments.reports.results.measures import format_metrics
from experiments.runs.building import build
from experiments.runs.cache import SharedCache
from experiments.runs.folder import JobRequest, RunFolder, unfinished_record, write_record
from experiments.runs.identity import fingerprint, inputs_hash, settings_of
from experiments.runs.provenance import provenance
from experiments.runs.saved import import_named_modules, settings_needed_by
from experiments.runs.sharing import without_home
from experiments.runs.tracking import Mirror
from qvirl import InputError
from qvirl.support.compilation import make_room_to_compile
from qvirl.support.errors import expected_cause, require_finite, unless_none
from qvirl.support.progress import ProgressBar

log = logging.getLogger(__name__)

RESUMED = "the job was resumed, and what its earlier attempts cost is not known"


@dataclass(frozen=True)
class Run:
    """What a job writes to."""

    folder: RunFolder
    provenance: dict[str, Any]
    mirror: Mirror
    cache: SharedCache
    bar: ProgressBar = field(default_factory=ProgressBar)
    start: float = field(default_factory=time.perf_counter)

    def progress(self, phase: str, step: int, total: int, metrics: Mapping[str, float]) -> None:
        seconds = round(time.perf_counter() - self.start, 2)
        self.folder.append_history({"phase": phase, "step": step, "seconds": seconds, **metrics})
        self.mirror.curve_point(phase, step, metrics)
        self.bar(phase, step, total, metrics)


class Job(Protocol):
    """A whole config, instantiated."""

    def train(self, run: Run) -> Mapping[str, float | None]:
        """Save a model in the run's folder, and return its costs: None for any lost in a kill."""

    @property
    def evaluate(self) -> Callable[..., Report]:
        """A static method that measures the saved model.

        It gets the run's folder, and those of the job's settings that its other parameters name.
        If it has the keyword-only parameter `cache`, it gets the sweep's. Any other keyword-only
        parameter gets the job's attribute, but only straight after training.
        """


def execute(request: JobRequest) -> str | None:
    """Run the job, unless it is done. Returns why it failed, if it did."""
    config, folder = DictConfig(request.config), RunFolder(request.folder)
    folder.require_free_or_a_run()
    import_named_modules()
    if request.shared is None:
        # A slip in a single run's settings leaves no result. In a sweep it counts as a failure.
        build(settings_of(config))
        build(config.wandb)
    # The same sweep may be started again while a cluster still runs its jobs.
    with FileLock(folder.path / ".lock"):
        identity = fingerprint(config)
        if _is_done(folder, identity):
            log.info("Already finished with the same settings, data and code: %s", folder.path)
            return None
        record, settings = _begin(folder, config, identity, request.command), settings_of(config)
        mirror, figures = Mirror(None), []
        try:
            job: Job = build(settings)
            mirror = build(config.wandb).open(folder.path, record["method"], without_home(settings))
            run = Run(folder, record["provenance"], mirror, SharedCache(request.shared, settings))
            report = _train_and_evaluate(job, run)
            record["metrics"] |= report.metrics
            record["not_computed"] = report.not_computed
            figures = draw_figures(folder.figures)
            record["status"] = "finished"
            ending = filter(None, [report.answer, format_metrics(record["metrics"])])
            log.info("Finished: %s\n%s", folder.path, "\n\n".join(ending))
        except (Exception, KeyboardInterrupt) as error:
            if isinstance(cause := expected_cause(error), KeyboardInterrupt):
                folder.conclude(record | {"error": "interrupted"})
                raise cause from None
            record["error"] = without_home(repr(error) if cause is None else str(cause))
            log.error("%s", record["error"], exc_info=cause is None)
        folder.conclude(record)
    # Only now, since an upload can hang for as long as the network is down.
    mirror.conclude(record, figures, folder.model)
    return record.get("error")


def _begin(folder: RunFolder, config: DictConfig, identity: str, command: str) -> dict[str, Any]:
    """Clear what an earlier attempt left, and return the record of a job that has not finished."""
    origin = {"inputs_hash": inputs_hash(config), "fingerprint": identity}
    origin["command"] = without_home(command)
    record = unfinished_record(config, provenance() | origin)
    # First, so that the folder is known for a run's wherever the job stops.
    write_record(folder.started, record | {"error": "still running, or killed"})
    folder.result.unlink(missing_ok=True)
    # What could be mistaken for this attempt's is kept under another name.
    outputs = folder.model, folder.apprentice, folder.stages, folder.figures
    for made in filter(Path.exists, outputs):
        shutil.rmtree(kept := made.with_name(f"earlier_{made.name}"), ignore_errors=True)
        made.rename(kept)
    folder.history.write_text("")
    folder.write_config(config)
    return record


def _train_and_evaluate(job: Job, run: Run) -> Report:
    make_room_to_compile()
    costs = job.train(run)
    needed = {name: getattr(job, name) for name in settings_needed_by(job.evaluate)}
    for name in inspect.getfullargspec(job.evaluate).kwonlyargs:
        needed[name] = run.cache if name == "cache" else getattr(job, name)
    report = job.evaluate(run.folder, **needed)
    require_finite(unless_none(**report.metrics), "evaluation", 0, "The model is saved.")
    report.add(Report(dict(costs), reasons=dict.fromkeys(costs, RESUMED)))
    run.folder.write_tables(report.tables)
    for line in format_reasons(report.not_computed):
        log.info("%s", line)
    return report


def _is_done(folder: RunFolder, identity: str) -> bool:
    if not folder.result.exists() or (result := folder.read_result())["status"] != "finished":
        return False
    if result["provenance"]["fingerprint"] != identity:
        raise InputError(
            f"{folder.path} holds a finished run with other settings, data or code. "
            "Choose another folder, or delete that one."
        )
    return True
