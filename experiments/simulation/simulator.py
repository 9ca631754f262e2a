"""A Gymnasium task with continuous or discrete actions."""

import functools
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from jaxtyping import Float

import experiments.fork  # noqa: F401 (it registers the task)
from qvirl import InputError, Transitions
from qvirl.discrete_actions import as_indices
from qvirl.errors import require_positive

log = logging.getLogger(__name__)

# For tasks that were registered without one.
DEFAULT_TIME_LIMIT = 1000


@dataclass(frozen=True)
class Spaces:
    """Continuous actions have `bounds`, and discrete ones an `action_count`."""

    observation_dim: int
    actions: gym.spaces.Box | gym.spaces.Discrete

    @property
    def bounds(self) -> tuple[Float[np.ndarray, " act"], Float[np.ndarray, " act"]] | None:
        space = self.actions
        return (space.low, space.high) if isinstance(space, gym.spaces.Box) else None

    @property
    def action_count(self) -> int | None:
        return int(self.actions.n) if isinstance(self.actions, gym.spaces.Discrete) else None

    @property
    def action_dim(self) -> int:
        """The number of columns in which an action is recorded."""
        return math.prod(self.actions.shape or ())

    def require_match(self, transitions: Transitions, name: str, owner: str) -> None:
        transitions.require_sizes(name, self.observation_dim, self.action_dim, owner)
        if self.action_count is not None:
            as_indices(f"the actions in {name}", transitions.actions, self.action_count)


@dataclass(frozen=True)
class Simulator:
    """`mass` and `friction` multiply those of every part of a MuJoCo model."""

    id: str
    kwargs: dict[str, Any]
    mass: float = 1.0
    friction: float = 1.0

    def __post_init__(self) -> None:
        require_positive(mass=self.mass, friction=self.friction)

    def make(self) -> gym.Env:
        # With a handler of ours, MuJoCo leaves no MUJOCO_LOG.TXT in the working folder.
        mujoco.set_mju_user_warning(_log_once)
        try:
            env = gym.make(str(self.id), **self.kwargs)
        except (gym.error.Error, ImportError, OSError, TypeError, ValueError) as error:
            raise InputError(f"cannot make the environment {self.id}: {error}") from error
        self._alter(env)
        space = env.action_space
        vector = isinstance(space, gym.spaces.Box) and len(space.shape) == 1
        if not (vector or (isinstance(space, gym.spaces.Discrete) and space.start == 0)):
            raise InputError(
                f"{self.id} needs a vector of continuous actions, or discrete ones numbered from "
                f"0, but has {space}"
            )
        if env.spec is None or env.spec.max_episode_steps is None:
            env = gym.wrappers.TimeLimit(env, DEFAULT_TIME_LIMIT)
        return gym.wrappers.FlattenObservation(env)

    def _alter(self, env: Any) -> None:
        if self.mass == self.friction == 1:
            return
        model = getattr(env.unwrapped, "model", None)
        if not isinstance(model, mujoco.MjModel):
            raise InputError(f"mass and friction can be changed only in MuJoCo, not in {self.id}")
        mujoco.mj_setTotalmass(model, self.mass * mujoco.mj_getTotalmass(model))
        model.geom_friction[:] *= self.friction
        mujoco.mj_setConst(model, env.unwrapped.data)

    @property
    def spaces(self) -> Spaces:
        return self._described[0]

    @property
    def time_limit(self) -> int:
        return self._described[1]

    @functools.cached_property
    def _described(self) -> tuple[Spaces, int]:
        env = self.make()
        env.close()
        assert isinstance(env.action_space, gym.spaces.Box | gym.spaces.Discrete)
        spaces = Spaces(gym.spaces.flatdim(env.observation_space), env.action_space)
        return spaces, getattr(env.spec, "max_episode_steps", None) or DEFAULT_TIME_LIMIT

    def spaces_of(self, *parts: Transitions | None) -> Spaces:
        """With a simulator, they do not depend on the data."""
        return self.spaces


class RewardlessFactory:
    """Makes the environments that a method may use, and counts the steps taken in them."""

    def __init__(self, make: Callable[[], gym.Env]) -> None:
        self.make = make
        self.steps = 0

    def __call__(self) -> gym.Env:
        return _HiddenReward(self)


class _HiddenReward(gym.Wrapper):
    """The reward is NaN, so that any use of it is loud. `info` goes too: it holds the terms."""

    def __init__(self, factory: RewardlessFactory) -> None:
        super().__init__(factory.make())
        self._factory = factory

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, _ = self.env.step(action)
        self._factory.steps += 1
        return observation, math.nan, terminated, truncated, {}


@functools.cache
def _log_once(message: str) -> None:
    log.log(logging.DEBUG if "deprecated" in message else logging.WARNING, "MuJoCo: %s", message)
