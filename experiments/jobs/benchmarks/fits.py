"""A whole fit to one HalfCheetah trajectory, its use of the simulator included, beside cloning."""

from collections.abc import Sequence
from dataclasses import replace

import jax
import pandas as pd
from hydra.errors import HydraException

from experiments.cli.launch import compose_config
from experiments.jobs.benchmarks.clocks import (
    PhaseClock,
    in_new_process,
    matmul_gflops,
    peak_megabytes,
    timed,
)
from experiments.jobs.fit import FitJob
from experiments.runs.building import build
from experiments.runs.identity import settings_of
from experiments.tasks.data.demonstrations import Demonstrations
from experiments.tasks.simulation.rewardless import RewardlessFactory
from qvirl import InputError

ONE_TRAJECTORY = "env=halfcheetah", "demos.trajectories=1"


def fit_job(overrides: Sequence[str]) -> FitJob:
    """The job that `qvirl fit` would run with these settings."""
    try:
        return build(settings_of(compose_config("fit", list(overrides))))
    except HydraException as error:
        raise InputError(str(error)) from error


def cold_demonstrations(job: FitJob) -> Demonstrations:
    """The job's demonstrations. From here on, this process loads no compiled code from a cache."""
    jax.config.update("jax_enable_compilation_cache", False)
    return job.demos.load(job.env, job.seed)


def fit_table(overrides: list[str]) -> pd.DataFrame:
    """Settings of the method are for QVIRL alone. Cloning shares the rest of the `overrides`."""
    shared = [each for each in overrides if not each.lstrip("+~").startswith(("method", "prior"))]
    jobs = fit_job([*ONE_TRAJECTORY, *overrides]), fit_job([*ONE_TRAJECTORY, *shared, "method=bc"])
    ours, cloning = (in_new_process(_measure, job) for job in jobs)
    table = pd.DataFrame({"fit": ours, "method=bc": cloning}).loc[list(ours)]
    return table.assign(ratio=table["fit"] / table["method=bc"])


def _measure(job: FitJob) -> dict[str, float]:
    demos = cold_demonstrations(job)
    cold = timed(lambda: job.method.fit(job.task(demos, RewardlessFactory(job.env.make))))[1]
    peak, make_env, clock = peak_megabytes(), RewardlessFactory(job.env.make), PhaseClock()
    warm = timed(lambda: job.method.fit(replace(job.task(demos, make_env), progress=clock)))[1]
    phases = clock.finish("read-out")
    row = {"cold, CPU s": cold.cpu, "warm, CPU s": warm.cpu}
    if "practice" in phases:
        row |= {f"  {phase}": seconds for phase, seconds in phases.items()}
        row["practice, steps a CPU s"] = make_env.steps / phases["practice"]
    return row | {"peak memory, MB": peak, "matmul, GFLOP a CPU s": matmul_gflops()}
