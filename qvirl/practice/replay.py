"""The replay buffer of the off-policy agents, and the batches that it gives."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Scalar

from qvirl.practice.rollouts import Steps

# Rewards are recomputed this many steps at a time, which bounds the memory that they take.
RELABELLED_AT_ONCE = 8192


class Lessons(NamedTuple):
    """Actions for a policy to copy, and the weight of its errors."""

    states: Float[Array, "n obs"]
    actions: Float[Array, "n act"]
    weight: float = 1.0


class Batch(NamedTuple):
    """Each row spans `lengths` steps, and `rewards` is their discounted sum."""

    observations: Float[Array, "*batch obs"]
    actions: Float[Array, "*batch act"]
    rewards: Float[Array, "*batch"]
    next_observations: Float[Array, "*batch obs"]
    terminated: Float[Array, "*batch"]
    lengths: Float[Array, "*batch"]
    lessons: Lessons | None = None


def td_target(
    batch: Batch, next_value: Float[Array, " batch"], gamma: float
) -> Float[Array, " batch"]:
    """The n-step return: the span's rewards, and then the value of where it led."""
    return batch.rewards + gamma**batch.lengths * (1 - batch.terminated) * next_value


def cloning_loss(batch: Batch, policy: Callable[[Array], Array]) -> Scalar:
    """The weighted mean squared error of `tanh(policy(s))` on any lessons, in its first outputs."""
    if batch.lessons is None:
        return jnp.float32(0)
    states, actions, weight = batch.lessons
    errors = jnp.tanh(policy(states)[:, : actions.shape[1]]) - actions
    return weight * jnp.mean(errors**2)


class ReplayBuffer:
    """The latest `capacity` steps of `envs` environments, numbered from `first` up to `end`."""

    def __init__(
        self, capacity: int, observation_dim: int, action_dim: int, end: int = 0, envs: int = 1
    ) -> None:
        shapes = [(observation_dim,), (action_dim,), (), (observation_dim,), (), ()]
        self._columns = Steps._make(np.zeros((capacity, *shape), np.float32) for shape in shapes)
        self._capacity, self.envs = capacity, envs
        self.first = self.end = end

    def __len__(self) -> int:
        return self.end - self.first

    def add(self, steps: Steps) -> None:
        rows = np.arange(self.end, self.end + len(steps.rewards)) % self._capacity
        for column, values in zip(self._columns, steps, strict=True):
            column[rows[-self._capacity :]] = values[-self._capacity :]
        self.end += len(rows)
        self.first = max(self.first, self.end - self._capacity)

    def take(self, numbers: Int[np.ndarray, " n"]) -> Steps:
        rows = numbers % self._capacity
        return Steps._make(column.take(rows, axis=0) for column in self._columns)

    def since(self, step: int) -> Steps:
        return self.take(np.arange(max(step, self.first), self.end))

    def relabel(self, reward: Callable[[Steps], Float[np.ndarray, " n"]]) -> None:
        for start in range(self.first, self.end, RELABELLED_AT_ONCE):
            numbers = np.arange(start, min(start + RELABELLED_AT_ONCE, self.end))
            self._columns.rewards[numbers % self._capacity] = reward(self.take(numbers))

    def sample(
        self, rng: np.random.Generator, shape: tuple[int, ...], n_step: int, gamma: float
    ) -> Batch:
        """Spans of `n_step` steps, cut short by an episode's end or the buffer's."""
        columns, numbers = self._columns, rng.integers(self.first, self.end, size=shape)
        first = last = numbers % self._capacity
        rewards, lengths = columns.rewards[first], np.ones(shape, np.float32)
        for ahead in range(1, n_step):
            goes_on = (columns.ended[last] == 0) & (numbers + self.envs < self.end)
            numbers = numbers + self.envs * goes_on
            last = numbers % self._capacity
            rewards += np.float32(gamma**ahead) * goes_on * columns.rewards[last]
            lengths += goes_on
        return Batch._make(
            (
                columns.observations.take(first, axis=0),
                columns.actions.take(first, axis=0),
                rewards,
                columns.next_observations.take(last, axis=0),
                columns.terminated[last],
                lengths,
                None,
            )
        )
