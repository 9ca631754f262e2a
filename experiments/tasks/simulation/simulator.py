"""A Gymnasium task with continuous or discrete actions."""

import functools
import logging
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import mujoco

import experiments.fork  # noqa: F401 (it registers the task)
from experiments.tasks.rewards.terms import ReplacedReward, read_terms
from experiments.tasks.simulation.spaces import Spaces
from qvirl import InputError, Transitions
from qvirl.support.errors import require_positive

log = logging.getLogger(__name__)

# For tasks that were registered without one.
DEFAULT_TIME_LIMIT = 1000


@dataclass(frozen=True)
class Simulator:
    """`mass` and `friction` multiply those of every part of a MuJoCo model.

    A `reward`, which is a list of terms, takes the place of the task's own.
    """

    id: str
    kwargs: dict[str, Any]
    mass: float = 1.0
    friction: float = 1.0
    reward: list[dict[str, Any]] | None = None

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
        env = gym.wrappers.FlattenObservation(env)
        return env if self.reward is None else ReplacedReward(env, read_terms(self.reward))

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


@functools.cache
def _log_once(message: str) -> None:
    log.log(logging.DEBUG if "deprecated" in message else logging.WARNING, "MuJoCo: %s", message)
