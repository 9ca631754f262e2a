"""What an agent is given, what it reports, and what it returns."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import gymnasium as gym

from qvirl.data.transitions import Transitions
from qvirl.practice.actors import Actor
from qvirl.practice.replay import ReplayBuffer
from qvirl.practice.rollouts import Reward
from qvirl.practice.snapshots import Position, Snapshots
from qvirl.support.progress import Progress, silent

# Gives a new reward, from the learner's state and the steps so far.
Refit = Callable[[Any, ReplayBuffer], Reward]


@dataclass(frozen=True)
class Training:
    """An agent's task. The last three fields are for off-policy agents with continuous actions.

    Attributes:
        make_env: Makes a new environment.
        seed: Decides all randomness.
        reward: Takes the place of the environments' own.
        progress: Is told of each finished episode.
        checkpoint: Is given the policy from time to time.
        snapshots: Where training is saved, and resumed from.
        earlier: Episodes that are in the replay buffer from the start.
        demos: Steps that fill a share of every batch. They earn 1, unless there is a `refit`.
        refit: Replaces the reward, of new steps and old, at the start and then at intervals.
    """

    make_env: Callable[[], gym.Env]
    seed: int
    reward: Reward | None = None
    progress: Progress = silent
    checkpoint: Callable[[Any], None] = lambda actor: None
    snapshots: Snapshots | None = None
    earlier: Transitions | None = None
    demos: Transitions | None = None
    refit: Refit | None = None


class Outcome(NamedTuple):
    """The final policy. `seconds` includes the time before any interruption."""

    actor: Actor
    state: Any
    steps: int
    seconds: float
    buffer: ReplayBuffer | None = None


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    def train(self, training: Training) -> Outcome: ...


class Curve:
    """A learning curve and its clock, which both carry on across an interruption.

    The points from before `start` are reported again, so that every run has a whole curve.
    """

    def __init__(self, progress: Progress, total: int, start: Position) -> None:
        self._progress, self._total = progress, total
        self._started = time.perf_counter() - start.seconds
        self.points: list[tuple[int, dict[str, float]]] = []
        for step, metrics in start.curve:
            self.add(step, metrics)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def add(self, step: int, metrics: dict[str, float]) -> None:
        metrics = {"seconds": round(self.seconds, 2)} | metrics
        self.points.append((step, metrics))
        self._progress("train", step, self._total, metrics)
