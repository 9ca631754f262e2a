"""An engine's time and memory on given auxiliary steps, with no practice, beside cloning."""

import tempfile
from dataclasses import replace
from pathlib import Path

import jax
import pandas as pd
from tqdm.auto import tqdm

from baselines.behaviour_cloning import BehaviourCloning
from baselines.contract import Task
from experiments.evaluation.mixing import reward_mixing
from experiments.evaluation.statistics import Metrics
from experiments.jobs.benchmarks.clocks import (
    PhaseClock,
    in_new_process,
    matmul_gflops,
    peak_megabytes,
    timed,
)
from experiments.jobs.benchmarks.fits import fit_job
from experiments.jobs.engines import QVIRL, ValueWalk
from experiments.jobs.fit import FitJob
from experiments.tasks.data.demonstrations import Demonstrations
from experiments.tasks.simulation.rewardless import RewardlessFactory
from qvirl import Transitions, load_transitions, save_transitions
from qvirl.support.errors import require_count


def engine_table(
    engine: str, tasks: list[str], sizes: list[int], overrides: list[str]
) -> pd.DataFrame:
    require_count(5, sizes=min(sizes))
    jobs = {task: fit_job([f"method={engine}", f"env={task}", *overrides]) for task in tasks}
    columns = {}
    for task, job in jobs.items():
        with tempfile.TemporaryDirectory() as name:
            in_new_process(_write_data, job, sizes, Path(name))
            for size in tqdm(sizes, desc=task, disable=None):
                columns[task, size] = in_new_process(_measure, job, size, Path(name))
    return pd.DataFrame(columns)


def _write_data(job: FitJob, sizes: list[int], folder: Path) -> None:
    count = -(-max(sizes) // (job.env.time_limit or 1))
    # An expert that falls needs more trajectories.
    while len((demos := _load(job, count)).training) < max(sizes):
        count = 1 + count * max(sizes) // len(demos.training)
    for size in sizes:
        some = replace(demos, training=demos.training[:size])
        aux = job.gather_auxiliary(some, RewardlessFactory(job.env.make))
        for name, steps in ("demos", some.training), ("aux", aux), ("test", demos.held_out):
            if steps is not None:
                save_transitions(steps, folder / f"{name}{size}.npz")


def _load(job: FitJob, trajectories: int) -> Demonstrations:
    return replace(job.demos, trajectories=trajectories).load(job.env, job.seed)


def _measure(job: FitJob, size: int, folder: Path) -> Metrics:
    jax.config.update("jax_enable_compilation_cache", False)

    def read(name: str) -> Transitions | None:
        path = folder / f"{name}{size}.npz"
        return (
            load_transitions(path, max_gigabytes=job.demos.max_gigabytes) if path.exists() else None
        )

    demos, aux, method = read("demos"), read("aux"), job.method
    spaces = job.env.spaces_of(demos)
    assert demos is not None
    assert isinstance(method, QVIRL | ValueWalk)
    task = Task(
        *(demos, spaces.bounds, job.env.make, lambda: aux, job.seed),
        action_count=spaces.action_count,
    )
    cold = timed(lambda: method.fit(task))[1]
    peak, clock = peak_megabytes(), PhaseClock()
    posterior, warm = timed(lambda: method.fit(replace(task, progress=clock)))
    phases = clock.finish("read-out")
    cloner = BehaviourCloning("bc", method.features, method.form, method.model.cloning)
    cloning = timed(lambda: cloner.fit(task))[1]
    network = timed(
        lambda: cloner.one_network(demos, spaces.bounds, job.seed, spaces.action_count)
    )[1]
    row: Metrics = {
        "cold, s": cold.wall,
        "warm, s": warm.wall,
        "warm, CPU s": warm.cpu,
        **{f"  {phase}": seconds for phase, seconds in phases.items()},
        "method=bc, CPU s": cloning.cpu,
        "one cloned network, CPU s": network.cpu,
        "ratio to method=bc": warm.cpu / cloning.cpu,
        "data, MB": _megabytes(demos) + (0 if aux is None else _megabytes(aux)),
        "peak memory, MB": peak,
        "matmul, GFLOP a CPU s": matmul_gflops(),
    }
    if isinstance(method, ValueWalk) and (test := read("test")) is not None:
        mixing = reward_mixing(posterior, test)
        row["least ESS of test rewards"] = mixing["test_reward_min_ess"]
        row["their worst R-hat"] = mixing["test_reward_r_hat"]
    return row


def _megabytes(steps: Transitions) -> float:
    return sum(column.nbytes for column in steps.arrays.values()) / 1e6
