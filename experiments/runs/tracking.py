"""The mirror of a run in wandb."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import wandb

from qvirl.errors import require_choice


@dataclass(frozen=True)
class Tracking:
    mode: Literal["offline", "online", "disabled"]
    project: str
    entity: str | None
    group: str | None

    def __post_init__(self) -> None:
        require_choice("wandb.mode", self.mode, ("offline", "online", "disabled"))

    @contextmanager
    def open(self, folder: Path, config: Mapping[str, Any]) -> Iterator["Mirror"]:
        """One wandb run for one job, closed as failed if the job raises."""
        # Left on, these reach for the network even in offline mode.
        os.environ["WANDB_ERROR_REPORTING"] = "false"
        settings = wandb.Settings(
            x_disable_stats=True,
            x_disable_meta=True,
            x_disable_machine_info=True,
            console="off",
            silent=self.mode != "online",
        )
        run = wandb.init(
            mode=self.mode,
            project=self.project,
            entity=self.entity,
            group=self.group,
            name=folder.name,
            dir=folder,
            config=dict(config),
            settings=settings,
        )
        # The run's own `with` would print a traceback for every bad input.
        exit_code = 1
        try:
            yield Mirror(run)
            exit_code = 0
        finally:
            run.finish(exit_code)


class Mirror:
    def __init__(self, run: wandb.Run) -> None:
        self._run = run
        self._phases: set[str] = set()

    def curve_point(self, phase: str, step: int, metrics: Mapping[str, float]) -> None:
        if phase not in self._phases:
            self._phases.add(phase)
            self._run.define_metric(f"{phase}/*", step_metric=f"{phase}/step")
        self._run.log(
            {f"{phase}/{name}": value for name, value in {**metrics, "step": step}.items()}
        )

    def conclude(self, metrics: Mapping[str, float | None], figures: list[Path]) -> None:
        self._run.log({f"figures/{path.stem}": wandb.Image(str(path)) for path in figures})
        self._run.summary.update(dict(metrics))
