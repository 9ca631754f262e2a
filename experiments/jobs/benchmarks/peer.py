"""CPU time to imitate one HalfCheetah trajectory, beside the `imitation` package."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from platformdirs import user_cache_path
from tqdm.auto import tqdm

from experiments.evaluation.returns import final_episodes, normalize, return_metrics
from experiments.jobs.benchmarks.clocks import in_new_process, timed
from experiments.jobs.benchmarks.fits import ONE_TRAJECTORY, cold_demonstrations, fit_job
from experiments.jobs.fit import FitJob
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.simulator import Simulator
from qvirl import InputError, QvirlError, Transitions
from qvirl.support.errors import require_positive

TARGET = 0.8
PROGRAM = Path(__file__).with_name("peer_program.py")
# `imitation` needs an older Gymnasium than ours. Left free, `datasets` resolves to a broken one.
REQUIREMENTS = "imitation==1.0.1", "torch==2.13.0", "datasets>=3", "imageio"


class Attempt(NamedTuple):
    """A policy's return, and what it took to learn."""

    cpu_seconds: float
    simulator_steps: int
    mean_return: float


def peer_table(algorithm: str, minutes: float, overrides: list[str]) -> pd.DataFrame:
    """Race our fit against the peer's `algorithm`, which is stopped after so many CPU `minutes`."""
    require_positive(minutes=minutes)
    job = fit_job([*ONE_TRAJECTORY, *overrides])
    if job.env != fit_job(ONE_TRAJECTORY).env:
        raise InputError("the peer's settings are for HalfCheetah as it is, so env cannot change")
    python = peer_python()
    ours, demos, random, expert = in_new_process(_our_attempt, job)
    goal = random + TARGET * (expert - random)
    theirs = peer_attempt(python, algorithm, demos, job, goal, 60 * minutes)
    return race_table({job.method.name: ours, f"imitation's {algorithm}": theirs}, random, expert)


def race_table(attempts: dict[str, Attempt], random: float, expert: float) -> pd.DataFrame:
    """Our attempt comes first. The time of one that fell short is only a lower bound."""
    scores = [normalize(each.mean_return, random, expert) or 0.0 for each in attempts.values()]
    ours, theirs = attempts.values()
    bounds = ["" if score >= TARGET else "> " for score in scores]
    ratio = "none" if bounds[0] else f"{bounds[1]}{theirs.cpu_seconds / ours.cpu_seconds:.3g}"
    rows = {
        f"CPU s to {TARGET}": [
            f"{bound}{each.cpu_seconds:.0f}"
            for bound, each in zip(bounds, (ours, theirs), strict=True)
        ],
        "ratio to ours": ["", ratio],
        "last normalised return": [f"{score:z.2f}" for score in scores],
        "simulator steps": [f"{each.simulator_steps:,}" for each in (ours, theirs)],
    }
    return pd.DataFrame(rows, index=list(attempts)).T


def _our_attempt(job: FitJob) -> tuple[Attempt, Transitions, float, float]:
    """The whole fit counts, compilation included, however early its apprentice was good enough."""
    demos, make_env = cold_demonstrations(job), RewardlessFactory(job.env.make)
    if (expert := demos.demonstrator_return) is None:
        raise InputError("these demonstrations have no return to normalise by")
    policy, seconds = timed(lambda: job.method.fit(job.task(demos, make_env)))
    assert isinstance(job.env, Simulator)
    episodes = final_episodes(policy, job.env, job.evaluation.episodes, job.seed)
    metrics = return_metrics(episodes, job.env, expert, job.seed)
    mean, random = metrics["return"], metrics["random_return"]
    assert mean is not None
    assert random is not None
    return Attempt(seconds.cpu, make_env.steps, mean), demos.training, random, expert


def peer_python() -> Path:
    """The interpreter of the peer's own environment, which has our version of MuJoCo."""
    if (uv := shutil.which("uv")) is None:
        raise QvirlError("the peer needs an environment of its own, so install uv to make it")
    folder = user_cache_path("qvirl") / "imitation"
    packages = *REQUIREMENTS, f"mujoco=={metadata.version('mujoco')}"
    for command in (
        ["venv", "--allow-existing", "--python", sys.executable, str(folder)],
        ["pip", "install", "--python", str(folder), *packages],
    ):
        if subprocess.run([uv, "--quiet", *command], cwd=tempfile.gettempdir()).returncode:
            raise QvirlError(f"uv could not make the peer's environment in {folder}")
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def peer_attempt(
    python: Path, algorithm: str, demos: Transitions, job: FitJob, goal: float, seconds: float
) -> Attempt:
    """The peer's first evaluation that reaches the return `goal`, or else its last."""
    with tempfile.TemporaryDirectory() as folder:
        steps = demos.observations, demos.actions, demos.next_observations
        np.savez(Path(folder, "demos.npz"), *steps)
        arguments = algorithm, "demos.npz", job.seed, job.evaluation.episodes, goal, seconds
        command = [str(python), "-I", str(PROGRAM), *map(str, arguments)]
        quiet = os.environ | {"TQDM_DISABLE": "1", "CUDA_VISIBLE_DEVICES": ""}
        with (
            subprocess.Popen(command, cwd=folder, env=quiet, stdout=subprocess.PIPE) as peer,
            tqdm(total=round(seconds), desc=algorithm, unit="CPU s", disable=None) as bar,
        ):
            assert peer.stdout is not None
            for line in peer.stdout:
                attempt = Attempt(**json.loads(line))
                bar.set_postfix_str(f"return {attempt.mean_return:.0f} of {goal:.0f}")
                bar.update(min(round(attempt.cpu_seconds), bar.total or 0) - bar.n)
    if peer.returncode:
        raise QvirlError(f"the peer stopped with status {peer.returncode}")
    return attempt
