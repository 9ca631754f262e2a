"""A learning curve and its clock, which both carry on across an interruption."""

import time

from baselines.agents.snapshots import Position
from qvirl.support.progress import Progress


class Curve:
    """The points from before `start` are reported again, so that every run has a whole curve."""

    def __init__(self, progress: Progress, total: int, start: Position) -> None:
        self._progress, self._total = progress, total
        self._started = time.perf_counter() - start.seconds
        self.points: list[tuple[int, dict[str, float]]] = []
        for step, metrics in start.curve:
            self.add(step, metrics)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def add(self, step: int, metrics: dict[str, float]) -> None:
        metrics = {"seconds": round(self.seconds, 2)} | metrics
        self.points.append((step, metrics))
        self._progress("train", step, self._total, metrics)
