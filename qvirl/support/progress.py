"""How long computations report on themselves."""

from collections.abc import Callable, Mapping

from tqdm.auto import tqdm

# Called with the phase's name, the steps done, the steps in all, and the latest metrics.
Progress = Callable[[str, int, int, Mapping[str, float]], None]


def silent(phase: str, step: int, total: int, metrics: Mapping[str, float]) -> None:
    """Report nothing."""


class ProgressBar:
    """One bar for each phase, shown only on a terminal or in a notebook."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None

    def __call__(self, phase: str, step: int, total: int, metrics: Mapping[str, float]) -> None:
        if self._bar is None:
            self._bar = tqdm(desc=phase, total=total, disable=None)
        self._bar.set_postfix(metrics, refresh=False)
        self._bar.update(step - self._bar.n)
        if step >= total:
            self._bar.close()
            self._bar = None
