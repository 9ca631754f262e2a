"""A job from start to result: skipped if it is done, and recorded however it ends."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig

from experiments.evaluation.protocol import Report
from experiments.figures.run_figures import draw_figures
from experiments.runs.folder import RunFolder, write_record
from experiments.runs.identity import algorithm_name, fingerprint, inputs_hash, settings_of
from experiments.runs.provenance import provenance
from experiments.runs.tracking import Mirror
from qvirl import InputError, QvirlError
from qvirl.errors import require_finite
from qvirl.progress import ProgressBar

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What a job writes to."""

    folder: RunFolder
    provenance: dict[str, Any]
    mirror: Mirror
    bar: ProgressBar = field(default_factory=ProgressBar)
    start: float = field(default_factory=time.perf_counter)

    def progress(self, phase: str, step: int, total: int, metrics: Mapping[str, float]) -> None:
        seconds = round(time.perf_counter() - self.start, 2)
        self.folder.append_history({"phase": phase, "step": step, "seconds": seconds, **metrics})
        self.mirror.curve_point(phase, step, metrics)
        self.bar(phase, step, total, metrics)


class Job(Protocol):
    """A whole config, instantiated."""

    def train(self, run: Run) -> dict[str, float]:
        """Save a model in the run's folder, and return what it cost."""

    def evaluate(self, folder: RunFolder) -> Report:
        """Measure the saved model. The folder is all that it reads."""


def execute(config: DictConfig, path: Path) -> bool:
    """Run the job that `config` describes in the folder `path`, and say whether it finished."""
    folder, identity = RunFolder(path), fingerprint(config)
    if _is_done(folder, identity):
        log.info("Already finished with the same settings, data and code: %s", path)
        return True
    folder.result.unlink(missing_ok=True)
    folder.history.write_text("")
    folder.write_config(config)
    origin = {**provenance(), "inputs_hash": inputs_hash(config), "fingerprint": identity}
    metrics = dict.fromkeys(("return", "normalized_return", "fit_seconds"))
    labels = {"method": algorithm_name(config), "env": config.env.id, "seed": config.seed}
    record = {"status": "failed", **labels, "metrics": metrics, "provenance": origin}
    write_record(folder.started, record | {"error": "still running, or killed"})
    try:
        settings = settings_of(config)
        job: Job = build(settings)
        with build(config.wandb).open(path, settings) as mirror:
            costs = job.train(Run(folder, origin, mirror))
            report = job.evaluate(folder)
            require_finite(
                {k: v for k, v in report.metrics.items() if v is not None}, "evaluation", 0
            )
            metrics |= report.metrics | costs
            folder.write_tables(report.tables)
            mirror.conclude(metrics, draw_figures(folder.figures))
        record["status"] = "finished"
        log.info("Finished: %s\n%s", path, format_metrics(metrics))
    except Exception as error:
        expected = isinstance(error, QvirlError)
        record["error"] = str(error) if expected else repr(error)
        log.error("%s", record["error"], exc_info=not expected)
    write_record(folder.result, record)
    folder.started.unlink()
    return record["status"] == "finished"


def build(node: Any) -> Any:
    """Instantiate a config, turning Hydra's wrapped errors back into ones that name the setting."""
    try:
        return instantiate(node, _convert_="all")
    except InstantiationException as error:
        key = str(error).partition("full_key: ")[2] or "the settings"
        raise InputError(f"in {key}: {error.__cause__ or error}") from error


def format_metrics(metrics: Mapping[str, float | None]) -> str:
    return "\n".join(
        f"  {name:<31} {value:.4g}" for name, value in metrics.items() if value is not None
    )


def _is_done(folder: RunFolder, identity: str) -> bool:
    if not folder.result.exists() or (result := folder.read_result())["status"] != "finished":
        return False
    if result["provenance"]["fingerprint"] != identity:
        raise InputError(
            f"{folder.path} holds a finished run with other settings, data or code. "
            "Choose another folder, or delete that one."
        )
    return True
