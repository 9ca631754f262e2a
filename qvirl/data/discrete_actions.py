"""Discrete actions: indices for users, and one-hot rows for the model and the prior."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import ArrayLike, Float, Int

from qvirl.data.transitions import Transitions
from qvirl.support.arrays import as_column, require_same_length
from qvirl.support.errors import InputError


def as_indices(name: str, values: ArrayLike, count: int) -> Int[np.ndarray, " n"]:
    column = as_column(name, values)
    if len(bad := np.flatnonzero(~np.isin(column, np.arange(count)))):
        raise InputError(
            f"{name} must be whole numbers from 0 to {count - 1}, but row {bad[0]} is "
            f"{column[bad[0]]:g}"
        )
    return column.astype(int)


def one_hot(actions: ArrayLike, count: int) -> Float[np.ndarray, "n count"]:
    return np.eye(count, dtype=np.float32)[as_indices("actions", actions, count)]


def with_one_hot_actions(transitions: Transitions, count: int) -> Transitions:
    return transitions.replace(actions=one_hot(transitions.actions, count))


def look_discrete(actions: Float[np.ndarray, "n act"]) -> bool:
    whole = (actions >= 0) & (actions % 1 == 0)
    return actions.shape[1] == 1 and bool(whole.all()) and len(np.unique(actions)) > 1


@dataclass(frozen=True)
class Choices:
    """A distribution over the actions in each of n states."""

    log_probabilities: Float[np.ndarray, "n actions"]

    @property
    def probabilities(self) -> Float[np.ndarray, "n actions"]:
        return np.exp(self.log_probabilities)

    @property
    def mode(self) -> Int[np.ndarray, " n"]:
        return self.log_probabilities.argmax(1)

    def log_prob(self, actions: Int[ArrayLike, " n"]) -> Float[np.ndarray, " n"]:
        chosen = as_indices("actions", actions, self.log_probabilities.shape[1])
        require_same_length(observations=self.log_probabilities, actions=chosen)
        return self.log_probabilities[np.arange(len(chosen)), chosen]

    def draw(self, rng: np.random.Generator) -> Int[np.ndarray, " n"]:
        """One action in each state, independently."""
        return (self.log_probabilities + rng.gumbel(size=self.log_probabilities.shape)).argmax(1)
