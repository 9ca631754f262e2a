"""Handing a command to Hydra."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from experiments.cli.ranges import check_ranges
from experiments.cli.resolvers import register_resolvers
from experiments.runs import worker
from experiments.runs.order import Order
from qvirl.support.errors import QvirlError


def launch(command: str, arguments: list[str]) -> None:
    typed = shlex.join(["qvirl", command, *arguments])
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
    sys.argv = [f"qvirl {command}", *map(_with_path_quoted, arguments)]
    try:
        hydra.main("pkg://conf", command, version_base="1.3")(run_job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise QvirlError(str(error)) from error
    finally:
        worker.stop_worker()
    if failures:
        raise failures[0]


def compose_config(command: str, overrides: list[str]) -> DictConfig:
    """A command's config, without running it."""
    register_resolvers()
    with hydra.initialize_config_module("conf", version_base="1.3"):
        return hydra.compose(command, overrides)


def _with_path_quoted(argument: str) -> str:
    """Hydra's grammar would stumble over a name such as `demos (1).csv`."""
    key, _, value = argument.partition("=")
    if re.fullmatch(r"[+\w.]+\.path", key) and os.path.exists(value):  # noqa: PTH110
        return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    return argument


def _run_job(config: DictConfig, typed: str) -> None:
    setup = HydraConfig.get()
    folder = Path(setup.runtime.output_dir)
    settings = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    if setup.mode == RunMode.RUN:
        check_ranges(settings)
        error = Order(settings, folder, typed).carry_out()
    else:
        shared = Path(setup.sweep.dir).absolute() / ".shared"
        logs = OmegaConf.to_container(setup.job_logging, resolve=True)
        error = worker.in_worker(Order(settings, folder, typed, shared), cast(dict[str, Any], logs))
    if error is not None:
        raise QvirlError(f"failed: {folder}: {error}")
