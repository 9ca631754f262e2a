"""Perturbed clones: policies that differ from the expert in what they do, and not in their noise.

Each episode has a perturbation of its own. Against rivals that differ only by noise, a fit would
take the noise for the cause of their lower return, and infer a cost on actions.
"""

from collections.abc import Callable
from functools import cache

import gymnasium as gym
import numpy as np
from jaxtyping import Float, Int

from qvirl.data.transitions import Transitions
from qvirl.data.units import Units
from qvirl.practice.rollouts import Act, Actions, Collector, Observations, ToTask, no_reward, opened
from qvirl.reward.comparison import SEGMENT_LENGTH

MOST_ENVS, EPISODE_LENGTH = 8, 200
# In the model's units, where bounded actions lie in [-1, 1].
NOISE, OFFSET_SD = 0.05, 0.3
GAIN_SD, MOST_WEAKENING = 0.6, 1.2


def perturbed_clones(
    make_env: Callable[[], gym.Env], clone: Act, units: Units, steps: int, seed: int
) -> Transitions:
    """Episodes of perturbed clones, in the user's units.

    Continuous actions get a gain and an offset each. Discrete ones are replaced, with some chance,
    by a favoured action or by a random one.

    Args:
        make_env: Makes a new environment, whose reward is never read.
        clone: The policy to perturb, in the user's units.
        units: Give the actions' scale and bounds.
        steps: The simulator steps to take.
        seed: Decides all randomness.
    """
    rng = np.random.default_rng([seed, 5])
    count = int(np.clip(steps // (2 * SEGMENT_LENGTH), 1, MOST_ENVS))
    with opened(make_env, count) as envs:
        space = envs[0].action_space
        discrete = isinstance(space, gym.spaces.Discrete)
        to_task: ToTask = (lambda actions: actions.astype(int)) if discrete else units.user_actions
        collector = Collector(envs, to_task, int(rng.integers(2**31)), no_reward, EPISODE_LENGTH)

        @cache
        def perturbation(episode: int) -> Float[np.ndarray, "2 ..."]:
            return _habit(rng) if discrete else _gain_and_offset(rng, len(units.actions.scale))

        def act(observations: Observations) -> Actions:
            actions = clone(observations)
            first, second = np.stack(list(map(perturbation, collector.episode_starts)), axis=1)
            if isinstance(space, gym.spaces.Discrete):
                return _lapsed(np.ravel(actions), first, second, int(space.n), rng)
            return rng.normal(first * units.actions.to_model(actions) + second, NOISE)

        return collector.episodes(act, steps)


def _severity(rng: np.random.Generator) -> float:
    """Between 0 and 1. Mild perturbations are the commoner, since a close rival says the most."""
    return rng.random() ** 1.5


def _gain_and_offset(rng: np.random.Generator, size: int) -> Float[np.ndarray, "2 act"]:
    severity = _severity(rng)
    shared = 1 - severity * rng.uniform(0, MOST_WEAKENING)
    gain = shared * rng.normal(1, severity * GAIN_SD, size)
    return np.stack([gain, rng.integers(2) * rng.normal(0, severity * OFFSET_SD, size)])


def _habit(rng: np.random.Generator) -> Float[np.ndarray, " 2"]:
    """The chance of a lapse, and a number in [-1, 1) that picks a favourite action if positive."""
    return np.array([_severity(rng), rng.uniform(-1, 1)])


def _lapsed(
    actions: Int[np.ndarray, " n"],
    chances: Float[np.ndarray, " n"],
    favourites: Float[np.ndarray, " n"],
    count: int,
    rng: np.random.Generator,
) -> Actions:
    lapses = np.floor(count * np.where(favourites > 0, favourites, rng.random(len(actions))))
    return np.where(rng.random(len(actions)) < chances, lapses, actions)
