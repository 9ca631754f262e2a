"""What an agent is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import gymnasium as gym

from baselines.agents.actor import Actor
from baselines.agents.experience import Reward
from baselines.agents.replay import ReplayBuffer
from baselines.agents.snapshots import Snapshots
from qvirl.support.progress import Progress, silent


@dataclass(frozen=True)
class Training:
    """A `reward` takes the place of the environments' own.

    Off-policy agents show their buffer to `revise` after each round, which may change its rewards.
    """

    make_env: Callable[[], gym.Env]
    seed: int
    reward: Reward | None = None
    progress: Progress = silent
    checkpoint: Callable[[Actor], None] = lambda actor: None
    snapshots: Snapshots | None = None
    revise: Callable[[ReplayBuffer], None] = lambda buffer: None


class Outcome(NamedTuple):
    """The final policy. `seconds` includes the time before any interruption."""

    actor: Actor
    state: Any
    steps: int
    seconds: float


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    def train(self, training: Training) -> Outcome: ...
