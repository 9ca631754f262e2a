"""Handing a command to Hydra, and the functions that its configs can call."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from experiments.cli.overrides import explain, for_hydra
from experiments.runs import worker
from experiments.runs.folder import JobRequest, RunFolder
from experiments.runs.identity import named_modules, run_name
from experiments.runs.migrations import flatten
from qvirl.support.errors import QvirlError

# A job of the usual size stays under this.
BYTES_A_JOB = 2 * 10**9


def launch(command: str, arguments: list[str]) -> None:
    """Run one job or a sweep, and raise a `QvirlError` that names whatever failed.

    Args:
        command: `fit` or `expert`.
        arguments: What follows it on the command line.
    """
    imports = (word for module in named_modules() for word in ("--import", module))
    typed = shlex.join(["qvirl", command, *imports, *arguments])
    failures: list[QvirlError] = []

    def run_job(config: DictConfig) -> None:
        try:
            _run_job(config, typed)
        except QvirlError as failure:
            if HydraConfig.get().mode != RunMode.RUN:
                raise
            failures.append(failure)  # Hydra would announce it twice more.

    register_resolvers()
    # Otherwise Hydra prints every error as a traceback, and exits by itself.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    arguments = for_hydra(arguments)
    sys.argv = [f"qvirl {command}", *arguments]
    try:
        hydra.main("pkg://conf", command, version_base="1.3")(run_job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise QvirlError(explain(error, command, arguments)) from error
    finally:
        worker.stop_worker()
    if failures:
        raise failures[0]


def compose_config(command: str, overrides: list[str]) -> DictConfig:
    """A command's config, without running it."""
    register_resolvers()
    with hydra.initialize_config_module("conf", version_base="1.3"):
        return hydra.compose(command, overrides)


def _run_job(config: DictConfig, typed: str) -> None:
    setup = HydraConfig.get()
    folder = Path(setup.runtime.output_dir)
    settings = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    if setup.mode == RunMode.RUN:
        error = worker.in_this_process(JobRequest(settings, folder, typed))
    else:
        shared = Path(setup.sweep.dir).absolute() / ".shared"
        logs = cast(dict[str, Any], OmegaConf.to_container(setup.job_logging, resolve=True))
        error = worker.in_worker(JobRequest(settings, folder, typed, shared), logs)
    if error is not None:
        raise QvirlError(f"failed: {folder}: {error}")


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
