"""The mirror of a run in wandb. Whatever goes wrong with it, the run goes on."""

import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import wandb

from qvirl.support.errors import require_choice

log = logging.getLogger(__name__)

Mode = Literal["offline", "online", "disabled"]


@dataclass(frozen=True)
class Tracking:
    mode: Mode
    project: str
    entity: str | None
    group: str | None

    def __post_init__(self) -> None:
        require_choice("wandb.mode", self.mode, ("offline", "online", "disabled"))

    def open(self, folder: Path, method: str, config: Mapping[str, Any]) -> "Mirror":
        """One wandb run for one job. One that cannot start online is kept offline."""
        # `wandb sync` would upload an earlier attempt as a run of its own.
        for attempt in folder.glob("wandb/offline-run-*"):
            shutil.rmtree(attempt, ignore_errors=True)
        modes: dict[Mode, list[Mode]] = {"online": ["online", "offline"], "offline": ["offline"]}
        for mode in modes.get(self.mode, []):
            try:
                return Mirror(self._start(mode, folder, method, config))
            except Exception as error:
                log.warning("wandb could not start %s: %s", mode, error)
        return Mirror(None)

    def _start(self, mode: Mode, folder: Path, method: str, config: Mapping[str, Any]) -> wandb.Run:
        # Left on, these reach for the network even in offline mode.
        os.environ["WANDB_ERROR_REPORTING"] = "false"
        settings = wandb.Settings(
            x_disable_stats=True,
            x_disable_meta=True,
            x_disable_machine_info=True,
            console="off",
            silent=mode != "online",
        )
        return wandb.init(
            mode=mode,
            project=self.project,
            entity=self.entity,
            group=None if self.group is None else str(self.group),
            job_type=str(method),
            name=folder.name,
            dir=folder,
            config=dict(config),
            settings=settings,
            reinit="create_new",
        )


class Mirror:
    def __init__(self, run: wandb.Run | None) -> None:
        self._run = run
        self._phases: set[str] = set()
        self._warned = False

    def curve_point(self, phase: str, step: int, metrics: Mapping[str, float]) -> None:
        if self._run is None:
            return
        with self._forgiving():
            if phase not in self._phases:
                self._phases.add(phase)
                self._run.define_metric(f"{phase}/*", step_metric=f"{phase}/step")
            point = {**metrics, "step": step}
            self._run.log({f"{phase}/{name}": value for name, value in point.items()})

    def conclude(self, record: Mapping[str, Any], figures: list[Path], model: Path) -> None:
        if self._run is None:
            return
        finished = record["status"] == "finished"
        with self._forgiving():
            self._run.summary.update(dict(record["metrics"]))
            self._run.log({f"figures/{path.stem}": wandb.Image(str(path)) for path in figures})
            if finished:
                self._run.log_artifact(_artifact(record, model))
        with self._forgiving():
            self._run.finish(exit_code=int(not finished))

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._warned:
                log.warning("wandb failed, so its copy of this run is incomplete: %r", error)
            self._warned = True


def _artifact(record: Mapping[str, Any], model: Path) -> wandb.Artifact:
    name = f"{record['method']}-{record['provenance']['fingerprint'][:10]}"
    artifact = wandb.Artifact(re.sub(r"[^\w.-]", "-", name, flags=re.ASCII), type="model")
    # By default wandb would keep two more copies of every model in the home folder.
    artifact.add_dir(str(model), skip_cache=True, policy="immutable")
    return artifact
