"""The functions that configs can call."""

from pathlib import Path

from omegaconf import OmegaConf

from experiments.runs.folder import RunFolder
from experiments.runs.identity import run_name
from experiments.runs.migrations import flatten

# A job of the usual size stays under this.
BYTES_A_JOB = 2 * 10**9


def register_resolvers() -> None:
    for resolver in run_name, gamma_of, parallel_jobs:
        OmegaConf.register_new_resolver(resolver.__name__, resolver, replace=True)


def gamma_of(run: str | None, otherwise: float) -> float:
    """The discount that a run of `qvirl fit` assumed. A bad run is reported when it is loaded."""
    if run is None:
        return otherwise
    try:
        settings = flatten(RunFolder(Path(str(run)).expanduser()).read_settings())
        return float(settings.get("method.gamma") or settings["method.agent.learner.gamma"])
    except (KeyError, ValueError):
        return otherwise


def parallel_jobs() -> int:
    """One for each core that this process may use, as far as the free memory goes."""
    import joblib
    import psutil

    fitting = psutil.virtual_memory().available // BYTES_A_JOB
    return max(min(joblib.cpu_count(only_physical_cores=True), fitting), 1)
