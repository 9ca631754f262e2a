"""The replay buffer of the off-policy agents."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float


class Batch(NamedTuple):
    observations: Float[Array, "*batch obs"]
    actions: Float[Array, "*batch act"]
    rewards: Float[Array, "*batch"]
    next_observations: Float[Array, "*batch obs"]
    terminated: Float[Array, "*batch"]


def td_target(
    batch: Batch, next_value: Float[Array, " batch"], gamma: float
) -> Float[Array, " batch"]:
    return batch.rewards + gamma * (1 - batch.terminated) * next_value


class ReplayBuffer:
    """The latest `capacity` transitions."""

    def __init__(self, capacity: int, observation_dim: int, action_dim: int) -> None:
        shapes = [(observation_dim,), (action_dim,), (), (observation_dim,), ()]
        self._columns = [np.zeros((capacity, *shape), np.float32) for shape in shapes]
        self._capacity = capacity
        self._added = 0

    def add(self, transition: Batch) -> None:
        for column, value in zip(self._columns, transition, strict=True):
            column[self._added % self._capacity] = value
        self._added += 1

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Batch:
        rows = rng.integers(min(self._added, self._capacity), size=shape)
        return Batch._make(column[rows] for column in self._columns)
