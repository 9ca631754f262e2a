"""The one type for demonstrations and auxiliary data."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from jaxtyping import ArrayLike, Bool, Float, Int

from qvirl.storage import storable
from qvirl.support.arrays import as_column, as_finite, as_rows, require_same_length
from qvirl.support.buffers import freeze, joined
from qvirl.support.errors import InputError


@storable("transitions")
@dataclass(frozen=True, init=False, eq=False, repr=False)
class Transitions:
    """Steps (s, a, s'), checked and copied on construction.

    `terminated` marks a step after which no reward follows. `truncated` marks a time limit, which
    ends the episode but not the value. `rewards` are for evaluation: no fit reads them.
    Discrete actions are a column of indices, which may be given with shape (n,).
    """

    observations: Float[np.ndarray, "n obs"]
    actions: Float[np.ndarray, "n act"]
    next_observations: Float[np.ndarray, "n obs"]
    terminated: Bool[np.ndarray, " n"]
    truncated: Bool[np.ndarray, " n"]
    rewards: Float[np.ndarray, " n"] | None

    def __init__(
        self,
        observations: Float[ArrayLike, "n obs"],
        actions: Float[ArrayLike, "n act"],
        next_observations: Float[ArrayLike, "n obs"],
        terminated: Bool[ArrayLike, " n"] | None = None,
        truncated: Bool[ArrayLike, " n"] | None = None,
        rewards: Float[ArrayLike, " n"] | None = None,
    ) -> None:
        observations = as_rows("observations", observations)
        count, size = observations.shape
        actions = as_finite("actions", actions)
        columns = {
            "observations": observations,
            "actions": as_rows("actions", actions[:, None] if actions.ndim == 1 else actions),
            "next_observations": as_rows("next_observations", next_observations, size),
            "terminated": as_flags("terminated", terminated, count),
            "truncated": as_flags("truncated", truncated, count),
            "rewards": None if rewards is None else as_column("rewards", rewards),
        }
        require_same_length(**columns)
        for name, column in columns.items():
            object.__setattr__(self, name, None if column is None else freeze(column))

    def __len__(self) -> int:
        return len(self.observations)

    def __getitem__(self, rows: slice | Int[np.ndarray, " k"] | Bool[np.ndarray, " n"]) -> Self:
        columns = vars(self).items()
        return self.replace(**{name: array[rows] for name, array in columns if array is not None})

    def __repr__(self) -> str:
        return (
            f"Transitions({len(self)} steps, {self.observation_dim} observation and "
            f"{self.action_dim} action dimensions)"
        )

    @property
    def observation_dim(self) -> int:
        return self.observations.shape[1]

    @property
    def action_dim(self) -> int:
        return self.actions.shape[1]

    @property
    def inputs(self) -> Float[np.ndarray, "n obs+act"]:
        """The reward's argument z = [s, a]."""
        return np.hstack([self.observations, self.actions])

    def discounts(self, gamma: float) -> Float[np.ndarray, " n"]:
        """The weight of each successor's value. A termination ends it; a time limit does not."""
        return np.where(self.terminated, 0.0, gamma)

    def replace(self, **columns: Any) -> Self:
        return type(self)(**{**vars(self), **columns})

    def episode_numbers(self) -> Int[np.ndarray, " n"]:
        """An episode starts after every ending, and wherever a step is not where the last led."""
        breaks = (self.terminated | self.truncated)[:-1]
        for led_to, found in zip(self.next_observations.T, self.observations.T, strict=True):
            breaks |= ~np.isclose(led_to[:-1], found[1:])
        return np.append(0, np.cumsum(breaks))[: len(self)]

    def episodes(self) -> list[Self]:
        ends = np.flatnonzero(np.diff(self.episode_numbers())) + 1
        return [self[start:end] for start, end in pairwise([0, *ends, len(self)]) if end > start]

    def require_sizes(self, name: str, observation_dim: int, action_dim: int, owner: str) -> None:
        if (self.observation_dim, self.action_dim) != (observation_dim, action_dim):
            raise InputError(
                f"observation size {self.observation_dim} and action size {self.action_dim} in "
                f"{name} do not match observation size {observation_dim} and action size "
                f"{action_dim} in {owner}"
            )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join in order. Rewards are kept only if every part has them."""
        columns = {name: [getattr(part, name) for part in parts] for name in vars(parts[0])}
        return cls(
            **{
                name: joined(arrays)
                for name, arrays in columns.items()
                if all(array is not None for array in arrays)
            }
        )


def as_flags(name: str, values: Any, count: int) -> Bool[np.ndarray, " n"]:
    if values is None:
        return np.zeros(count, bool)
    array = as_column(name, values)
    if not np.isin(array, (0, 1)).all():
        raise InputError(f"{name} must hold only true and false, or 1 and 0")
    return array.astype(bool)
