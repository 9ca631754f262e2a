"""Several fits in one job, of which some may fail."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from experiments.runs.folder import RunFolder
from qvirl import DivergenceError, MixingError
from qvirl.storage import load_model, save_model

log = logging.getLogger(__name__)


def fit_each(fits: Mapping[str, Callable[[], Any]], folder: RunFolder) -> dict[str, float]:
    """Save each under its name, and return whether it finished and what it cost."""
    costs: dict[str, float] = {}
    for name, fit in fits.items():
        start = time.process_time()
        try:
            save_model(fit(), folder.model / name)
            costs[f"{name}/finished"] = 1
        except (MixingError, DivergenceError) as error:
            log.warning("%s failed: %s", name, error)
            costs[f"{name}/finished"] = 0
        costs[f"{name}/cpu_seconds"] = time.process_time() - start
    return costs


def load_each(folder: RunFolder) -> dict[str, Any]:
    """The fits that finished, by name."""
    return {path.name: load_model(path) for path in sorted(folder.model.glob("*"))}
