"""What a method is given, and what the policy that it returns may offer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from jaxtyping import Float

from qvirl import Transitions
from qvirl.posterior.distributions import ActionDistribution, Prediction
from qvirl.progress import Progress
from qvirl.units import Bounds

Observations = Float[np.ndarray, "n obs"]
Actions = Float[np.ndarray, "n act"]


class Policy(Protocol):
    """A storable model that acts, in the user's units."""

    def act(self, observations: Observations) -> Actions: ...


@runtime_checkable
class PredictsExpert(Protocol):
    def expert_action(self, observations: Observations) -> ActionDistribution: ...


@runtime_checkable
class InfersBestAction(Protocol):
    def best_action(self, observations: Observations) -> Prediction: ...


@runtime_checkable
class InfersReward(Protocol):
    def reward(self, observations: Observations, actions: Actions) -> Prediction: ...


@dataclass(frozen=True)
class Task:
    """No true reward is in here: the transitions carry none, and the environments hide theirs.

    Auxiliary transitions cost simulator steps, so they are gathered only if a method asks.
    """

    demos: Transitions
    action_bounds: Bounds
    make_env: Callable[[], gym.Env]
    gather_auxiliary: Callable[[], Transitions | None]
    seed: int
    progress: Progress
    checkpoint: Callable[[Policy], None]


class Method(Protocol):
    @property
    def name(self) -> str: ...

    def fit(self, task: Task) -> Policy: ...
