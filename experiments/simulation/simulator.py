"""A Gymnasium task with continuous actions."""

import functools
import logging
import math
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from jaxtyping import Float

from qvirl import InputError, Transitions

log = logging.getLogger(__name__)

# For tasks that were registered without one.
DEFAULT_TIME_LIMIT = 1000


@dataclass(frozen=True)
class Spaces:
    observation_dim: int
    bounds: tuple[Float[np.ndarray, " act"], Float[np.ndarray, " act"]]
    time_limit: int


@dataclass(frozen=True)
class Simulator:
    id: str
    kwargs: dict[str, Any]

    def make(self) -> gym.Env:
        # With a handler of ours, MuJoCo leaves no MUJOCO_LOG.TXT in the working folder.
        mujoco.set_mju_user_warning(_log_once)
        try:
            env = gym.make(str(self.id), **self.kwargs)
        except (gym.error.Error, ImportError, OSError, TypeError, ValueError) as error:
            raise InputError(f"cannot make the environment {self.id}: {error}") from error
        space = env.action_space
        if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
            raise InputError(f"{self.id} needs a vector of continuous actions, but has {space}")
        if env.spec is None or env.spec.max_episode_steps is None:
            env = gym.wrappers.TimeLimit(env, DEFAULT_TIME_LIMIT)
        return gym.wrappers.FlattenObservation(env)

    @functools.cached_property
    def spaces(self) -> Spaces:
        env = self.make()
        env.close()
        assert isinstance(env.action_space, gym.spaces.Box)
        return Spaces(
            observation_dim=gym.spaces.flatdim(env.observation_space),
            bounds=(env.action_space.low, env.action_space.high),
            time_limit=getattr(env.spec, "max_episode_steps", None) or DEFAULT_TIME_LIMIT,
        )

    def require_match(self, transitions: Transitions, name: str) -> None:
        spaces = self.spaces
        transitions.require_sizes(name, spaces.observation_dim, len(spaces.bounds[0]), self.id)


class RewardlessFactory:
    """Makes the environments that a method may use, and counts the steps taken in them."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.steps = 0

    def __call__(self) -> gym.Env:
        return _HiddenReward(self)


class _HiddenReward(gym.Wrapper):
    """The reward is NaN, so that any use of it is loud. `info` goes too: it holds the terms."""

    def __init__(self, factory: RewardlessFactory) -> None:
        super().__init__(factory.simulator.make())
        self._factory = factory

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, _ = self.env.step(action)
        self._factory.steps += 1
        return observation, math.nan, terminated, truncated, {}


@functools.cache
def _log_once(message: str) -> None:
    log.log(logging.DEBUG if "deprecated" in message else logging.WARNING, "MuJoCo: %s", message)
