"""How long a fitted posterior takes to answer."""

import tempfile
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import gymnasium as gym
import jax
import numpy as np
import pandas as pd
from jaxtyping import PRNGKeyArray

import qvirl
from qvirl.data.units import Units
from qvirl.practice.actors import PractisedActor, TanhActor
from qvirl.support.compilation import with_one_blas_thread
from qvirl.support.progress import silent

# HalfCheetah's sizes.
OBSERVATIONS, ACTIONS = 17, 6
LEAST_SECONDS = 0.2


@with_one_blas_thread
def query_table(rows: list[int]) -> pd.DataFrame:
    """CPU milliseconds a call, for batches of so many `rows`. No query's cost depends on how good
    the fit is, so it is a short one on random data."""
    rng, key = np.random.default_rng(0), jax.random.key(0)
    posterior = qvirl.fit_qvirl(
        _steps(rng, 300),
        env="HalfCheetah-v5",
        practice=qvirl.Practice(1000, kinds=["perturbed"]),
        model=qvirl.ModelSettings(cloning=qvirl.Cloning(20, folds=2, decays=(0.1,))),
        progress=silent,
    )
    practised = replace(posterior, apprentice=_untrained_apprentice(posterior.units, key))
    offline = replace(posterior, apprentice=None)
    drawn = posterior.sample_reward_function(key)
    queries: dict[str, Callable[..., object]] = {
        "act, after practice": lambda observations, _: practised.act(observations),
        "act, by the clone": lambda observations, _: posterior.act(observations),
        "act, with no simulator": lambda observations, _: offline.act(observations),
        "reward, its mean": lambda *step: posterior.reward(*step).mean,
        "reward, with its sd": lambda *step: posterior.reward(*step).sd,
        "a drawn reward function": drawn,
    }
    times = {}
    for count in rows:
        steps = _steps(rng, count)
        pair = [x[0] if count == 1 else x for x in (steps.observations, steps.actions)]
        for name, query in queries.items():
            times[name, f"{count:,}"] = _milliseconds(partial(query, *pair))
    times = {each: times[each] for name in queries for each in times if each[0] == name}

    steps = _steps(rng, 1000)
    belief = posterior.reward(steps.observations, steps.actions)
    times["100 joint draws", "1,000"] = _milliseconds(partial(belief.sample, key, 100))
    times["drawing a function", ""] = _milliseconds(partial(posterior.sample_reward_function, key))
    with tempfile.TemporaryDirectory() as folder:
        posterior.save(folder)
        times["load", ""] = _milliseconds(partial(qvirl.load, Path(folder)))
    with qvirl.LearnedReward(_Still(), posterior) as env:
        env.reset(seed=0)
        times["a step of LearnedReward", "1"] = _milliseconds(partial(env.step, steps.actions[0]))
    return pd.Series(times).rename_axis(["query", "rows"]).to_frame("ms")


def _untrained_apprentice(units: Units, key: PRNGKeyArray) -> PractisedActor:
    learner = qvirl.Practice().agent(qvirl.Practice.steps).learner
    network = learner.greedy_network(learner.init(key, OBSERVATIONS, ACTIONS))
    return PractisedActor(units.observations, TanhActor(network, units.actions))


def _milliseconds(function: Callable[[], object]) -> float:
    """The first call may compile, so it counts only if it is a long one."""
    timer = timeit.Timer(function, timer=time.process_time)
    if (first := timer.timeit(1)) > 10 * LEAST_SECONDS:
        return 1e3 * first
    number = int(LEAST_SECONDS / max(timer.timeit(1), 1e-4)) + 1
    return 1e3 * timer.timeit(number) / number


def _steps(rng: np.random.Generator, count: int) -> qvirl.Transitions:
    states = rng.standard_normal((count + 1, OBSERVATIONS), np.float32)
    return qvirl.Transitions(states[:-1], np.tanh(states[:-1, :ACTIONS]), states[1:])


class _Still(gym.Env):
    """An environment that costs nothing, so that only the wrapper is timed."""

    observation_space = gym.spaces.Box(-1, 1, (OBSERVATIONS,))
    action_space = gym.spaces.Box(-1, 1, (ACTIONS,))

    def reset(self, **options: object) -> tuple[np.ndarray, dict]:
        return np.zeros(OBSERVATIONS, np.float32), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        return np.zeros(OBSERVATIONS, np.float32), 0.0, False, False, {}
