"""What a method is given, and what the policy that it returns may offer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from jaxtyping import Float

from qvirl import Practice, Transitions
from qvirl.data.bounds import Bounds
from qvirl.posterior.distributions import Prediction
from qvirl.support.progress import Progress, silent

Observations = Float[np.ndarray, "n obs"]
Actions = Float[np.ndarray, "n act"]


class Policy(Protocol):
    """A storable model that acts, in the user's units. Discrete actions have shape (n,)."""

    def act(self, observations: Observations) -> Actions: ...


@runtime_checkable
class PredictsExpert(Protocol):
    def expert_action(self, observations: Observations) -> Any:
        """An `ActionDistribution`, or `Choices` for discrete actions."""


@runtime_checkable
class InfersBestAction(Protocol):
    def best_action(self, observations: Observations) -> Any:
        """A `Prediction`, or `Choices` for discrete actions."""


@runtime_checkable
class InfersReward(Protocol):
    def reward(self, observations: Observations, actions: Actions) -> Prediction: ...


@runtime_checkable
class ImpliesReward(Protocol):
    """For methods whose reward is read from Q, and so needs each step's successor."""

    def implied_reward(self, steps: Transitions) -> Prediction: ...


def learned_reward(policy: Policy, steps: Transitions) -> Prediction | None:
    if isinstance(policy, InfersReward):
        return policy.reward(steps.observations, steps.actions)
    return (
        policy.implied_reward(steps.replace(rewards=None))
        if isinstance(policy, ImpliesReward)
        else None
    )


def required_reward(policy: Policy, steps: Transitions) -> Prediction:
    """For a policy that is known to have one."""
    learned = learned_reward(policy, steps)
    assert learned is not None
    return learned


@dataclass(frozen=True)
class Task:
    """No true reward is in here: the transitions carry none, and the environments hide theirs.

    Auxiliary transitions cost simulator steps, so they are gathered only if a method asks.
    If there are `practice` settings, a method that can gather its own should do so instead.
    Discrete actions have an `action_count` and no bounds. What a method leaves in `resume_folder`
    is still there when a killed or failed job is run again. A method that learns in the simulator
    gives `checkpoint` its policy at intervals, from which the return by steps is charted.
    """

    demos: Transitions
    action_bounds: Bounds | None
    make_env: Callable[[], gym.Env]
    gather_auxiliary: Callable[[], Transitions | None]
    seed: int
    progress: Progress = silent
    checkpoint: Callable[[Policy], None] = lambda policy: None
    action_count: int | None = None
    resume_folder: Path | None = None
    practice: Practice | None = None


class Method(Protocol):
    @property
    def name(self) -> str: ...

    def fit(self, task: Task) -> Policy: ...
