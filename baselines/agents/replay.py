"""The replay buffer of the off-policy agents."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float

from baselines.agents.experience import Steps


class Batch(NamedTuple):
    """Each row spans `lengths` steps, and `rewards` is their discounted sum."""

    observations: Float[Array, "*batch obs"]
    actions: Float[Array, "*batch act"]
    rewards: Float[Array, "*batch"]
    next_observations: Float[Array, "*batch obs"]
    terminated: Float[Array, "*batch"]
    lengths: Float[Array, "*batch"]


def td_target(
    batch: Batch, next_value: Float[Array, " batch"], gamma: float
) -> Float[Array, " batch"]:
    return batch.rewards + gamma**batch.lengths * (1 - batch.terminated) * next_value


class ReplayBuffer:
    """The latest `capacity` steps. It holds those numbered from `first` up to `end`."""

    def __init__(self, capacity: int, observation_dim: int, action_dim: int, end: int = 0) -> None:
        shapes = [(observation_dim,), (action_dim,), (), (observation_dim,), (), ()]
        self._columns = Steps._make(np.zeros((capacity, *shape), np.float32) for shape in shapes)
        self._capacity = capacity
        self.first = self.end = end

    def __len__(self) -> int:
        return self.end - self.first

    def add(self, steps: Steps) -> None:
        rows = np.arange(self.end, self.end + len(steps.rewards)) % self._capacity
        for column, values in zip(self._columns, steps, strict=True):
            column[rows[-self._capacity :]] = values[-self._capacity :]
        self.end += len(rows)
        self.first = max(self.first, self.end - self._capacity)

    def relabel(self, rewards: Float[np.ndarray, " held"]) -> None:
        self._columns.rewards[np.arange(self.first, self.end) % self._capacity] = rewards

    def since(self, step: int) -> Steps:
        rows = np.arange(max(step, self.first), self.end) % self._capacity
        return Steps._make(column[rows] for column in self._columns)

    def sample(
        self, rng: np.random.Generator, shape: tuple[int, ...], lookahead: int, gamma: float
    ) -> Batch:
        """Spans of `lookahead` steps, cut short by an episode's end or the buffer's."""
        columns = self._columns
        numbers = rng.integers(self.first, self.end, size=(*shape, 1)) + np.arange(lookahead)
        rows = numbers % self._capacity
        stops = (columns.ended[rows] > 0) | (numbers == self.end - 1)
        included = stops.cumsum(-1) == stops
        lengths = included.sum(-1)
        rewards = np.where(included, columns.rewards[rows], 0) @ gamma ** np.arange(lookahead)
        first, last = rows[..., 0], (rows[..., 0] + lengths - 1) % self._capacity
        return Batch._make(
            (
                columns.observations.take(first, axis=0),
                columns.actions.take(first, axis=0),
                rewards.astype(np.float32),
                columns.next_observations.take(last, axis=0),
                columns.terminated[last],
                lengths.astype(np.float32),
            )
        )
