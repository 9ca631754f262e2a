"""A Gymnasium task with continuous or discrete actions."""

import functools
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

import experiments.fork  # noqa: F401 (it registers the task)
from experiments.tasks.rewards.terms import ACTIONS, KnownReward, ReplacedReward, read_terms
from experiments.tasks.simulation.spaces import Spaces
from qvirl import InputError, Transitions
from qvirl.reward.terms import EFFORT
from qvirl.support.errors import require_positive
from qvirl.support.mujoco_log import log_once

# For tasks that were registered without one.
DEFAULT_TIME_LIMIT = 1000
RUNNING_TASKS = "HalfCheetah", "Hopper", "Walker2d", "Ant", "Humanoid", "Swimmer"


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

    @property
    def gymnasium_id(self) -> str:
        return str(self.id)

    @property
    def has_users_reward(self) -> bool:
        """If so, no shipped policy is an expert here."""
        return self.reward is not None

    def is_body(self, task: str) -> bool:
        """Whether this is any version of the given Gymnasium task, with any reward."""
        return self.gymnasium_id.partition("-v")[0] == task.partition("-v")[0]

    @functools.cached_property
    def known_reward(self) -> KnownReward | None:
        """The `reward` as a function. None if the task's own is used."""
        if self.reward is None:
            return None
        with closing(self.make()) as env:
            return KnownReward.of(read_terms(self.reward), env)

    @property
    def true_coordinates(self) -> tuple[str, ...]:
        """The names of the coordinates that the task is about, where they are known.

        Effort is among them if the reward has a term for the squares of all the actions.
        """
        if (known := self.known_reward) is not None:
            terms = read_terms(self.reward or [])
            effort = any((term.of, term.power) == (ACTIONS, 2) for term in terms)
            return (*known.coordinates, EFFORT) if effort else known.coordinates
        return ("forward velocity",) if any(map(self.is_body, RUNNING_TASKS)) else ()

    def with_true_rewards(self, steps: Transitions) -> Transitions:
        """Rewards that were recorded under the task's own are replaced by those of `reward`."""
        known = self.known_reward
        return steps if known is None else steps.replace(rewards=known(steps.inputs))

    def make(self) -> gym.Env:
        # With a handler of ours, MuJoCo leaves no MUJOCO_LOG.TXT in the working folder.
        mujoco.set_mju_user_warning(log_once)
        try:
            env = gym.make(self.gymnasium_id, **self.kwargs)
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
        if self.friction != 1 and not _has_friction(model):
            raise InputError(
                f"env.friction would change nothing in {self.id}: no contact there has friction"
            )
        mujoco.mj_setTotalmass(model, self.mass * mujoco.mj_getTotalmass(model))
        model.geom_friction[:] *= self.friction
        model.pair_friction[:] *= self.friction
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


def _has_friction(model: mujoco.MjModel) -> bool:
    """Whether any two geoms may touch, in a contact of more than the normal dimension."""
    if model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_CONTACT:
        return False
    body = model.body_weldid[model.geom_bodyid]
    may_touch = (model.geom_contype[:, None] & model.geom_conaffinity > 0) & (body[:, None] != body)
    rough = np.maximum.outer(model.geom_condim, model.geom_condim) > 1
    return bool((may_touch & rough).any() or (model.pair_dim > 1).any())
