"""How an agent's actions, which are always vectors, meet a task's."""

from dataclasses import dataclass
from typing import Self

import gymnasium as gym
import numpy as np
from jaxtyping import Int

from qvirl.data.scaling import Scaling
from qvirl.practice.actors import GreedyActor, TanhActor
from qvirl.practice.rollouts import Actions
from qvirl.support.errors import InputError
from qvirl.support.networks import MLP


@dataclass(frozen=True)
class BoxControls:
    """The agent's actions are in [-1, 1]."""

    scaling: Scaling

    @classmethod
    def of(cls, space: gym.Space, agent: str) -> Self:
        if not (isinstance(space, gym.spaces.Box) and space.is_bounded()):
            raise InputError(
                f"{agent} needs bounded continuous actions, but they are {space}. "
                "For discrete ones use agent=dqn"
            )
        return cls(Scaling.from_bounds(space.low, space.high))

    @property
    def size(self) -> int:
        return len(self.scaling.scale)

    def random(self, rng: np.random.Generator, count: int) -> Actions:
        return rng.uniform(-1, 1, (count, self.size))

    def to_task(self, actions: Actions) -> Actions:
        return self.scaling.to_user(actions.clip(-1, 1))

    def from_task(self, actions: Actions) -> Actions:
        return self.scaling.to_model(actions).clip(-1, 1)

    def actor(self, network: MLP) -> TanhActor:
        return TanhActor(network, self.scaling)


@dataclass(frozen=True)
class DiscreteControls:
    """The agent's actions are one-hot."""

    size: int

    @classmethod
    def of(cls, space: gym.Space, agent: str) -> Self:
        if not isinstance(space, gym.spaces.Discrete):
            raise InputError(
                f"{agent} needs discrete actions, but they are {space}. "
                "For continuous ones use agent=sac"
            )
        return cls(int(space.n))

    def random(self, rng: np.random.Generator, count: int) -> Actions:
        return np.eye(self.size)[rng.integers(self.size, size=count)]

    def to_task(self, actions: Actions) -> Int[np.ndarray, " n"]:
        return actions.argmax(1)

    def actor(self, network: MLP) -> GreedyActor:
        return GreedyActor(network)


Controls = BoxControls | DiscreteControls
