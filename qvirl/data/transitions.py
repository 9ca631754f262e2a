"""The one type for demonstrations and auxiliary data."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from jaxtyping import ArrayLike, Bool, Float, Int

from qvirl.data.names import Names, as_names, by_name, labels_of, positions
from qvirl.data.precision import sufficient_dtype
from qvirl.storage import storable
from qvirl.support.arrays import as_column, as_finite, as_matrix, as_real, require_same_length
from qvirl.support.buffers import freeze, joined
from qvirl.support.errors import InputError

# A successor is the next row if they differ by less than this share of the column's range.
SAME_STATE = 1e-5


@storable("transitions")
@dataclass(frozen=True, init=False, eq=False, repr=False)
class Transitions:
    """Steps (s, a, s'), checked and copied on construction.

    `terminated` marks a step after which no reward follows. `truncated` marks a time limit, which
    ends the episode but not the value. `rewards` are for evaluation: no fit reads them.
    Discrete actions are a column of indices, which may be given with shape (n,).

    Arrays are kept in float32, or in float64 where their offset needs it. If the columns have
    names, which a pandas DataFrame supplies, other data and later queries are matched by them.
    """

    observations: Float[np.ndarray, "n obs"]
    actions: Float[np.ndarray, "n act"]
    next_observations: Float[np.ndarray, "n obs"]
    terminated: Bool[np.ndarray, " n"]
    truncated: Bool[np.ndarray, " n"]
    rewards: Float[np.ndarray, " n"] | None
    observation_names: Names | None
    action_names: Names | None

    def __init__(
        self,
        observations: Float[ArrayLike, "n obs"],
        actions: Float[ArrayLike, "n act"],
        next_observations: Float[ArrayLike, "n obs"],
        terminated: Bool[ArrayLike, " n"] | None = None,
        truncated: Bool[ArrayLike, " n"] | None = None,
        rewards: Float[ArrayLike, " n"] | None = None,
        *,
        observation_names: Iterable[str] | None = None,
        action_names: Iterable[str] | None = None,
    ) -> None:
        observations, observation_names = _named("observation", observations, observation_names)
        actions, action_names = _named("action", actions, action_names)
        count, size = observations.shape
        if set(labels_of(next_observations) or ()) == set(observation_names or ()):
            next_observations = by_name("next_observations", next_observations, observation_names)
        successors = as_matrix("next_observations", next_observations, size)
        dtype = sufficient_dtype(observations, successors)
        columns = {
            "observations": as_finite("observations", observations, dtype),
            "actions": as_finite("actions", actions, sufficient_dtype(actions)),
            "next_observations": as_finite("next_observations", successors, dtype),
            "terminated": as_flags("terminated", terminated, count),
            "truncated": as_flags("truncated", truncated, count),
            "rewards": None if rewards is None else as_column("rewards", rewards),
        }
        require_same_length(**columns)
        for name, column in columns.items():
            object.__setattr__(self, name, None if column is None else freeze(column))
        object.__setattr__(self, "observation_names", observation_names)
        object.__setattr__(self, "action_names", action_names)

    def __len__(self) -> int:
        return len(self.observations)

    def __getitem__(self, rows: slice | Int[np.ndarray, " k"] | Bool[np.ndarray, " n"]) -> Self:
        return self.replace(**{name: array[rows] for name, array in self.arrays.items()})

    def __repr__(self) -> str:
        return (
            f"Transitions({len(self)} steps, {self.observation_dim} observation and "
            f"{self.action_dim} action dimensions)"
        )

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The fields that have one row a step."""
        return {name: field for name, field in vars(self).items() if isinstance(field, np.ndarray)}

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

    def replace(self, **changes: Any) -> Self:
        """A copy with other fields. Column names are dropped if the number of columns changes."""
        fields = vars(self).copy()
        for field, names in ("observations", "observation_names"), ("actions", "action_names"):
            if fields[names] and field in changes:
                width = as_real(field, changes[field]).shape[1:] or (1,)
                fields[names] = fields[names] if width == (len(fields[names]),) else None
        return type(self)(**fields | changes)

    def matched_to(self, other: Self, name: str = "these data", owner: str = "the others") -> Self:
        """These steps with their columns in the order of `other`'s, and under its names.

        Columns are matched by position only where one side has no names.

        Args:
            name, owner: What an error calls these steps, and `other`.

        Raises:
            InputError: If the sizes or the names differ.
        """
        self.require_sizes(name, other.observation_dim, other.action_dim, owner)
        return self.in_order(other.observation_names, other.action_names, name, owner)

    def in_order(
        self, observation_names: Names | None, action_names: Names | None, name: str, owner: str
    ) -> Self:
        """As `matched_to`, given only the names."""
        changes: dict[str, Any] = {}
        for names, wanted, fields in [
            ("observation_names", observation_names, ["observations", "next_observations"]),
            ("action_names", action_names, ["actions"]),
        ]:
            given = getattr(self, names)
            if given is None or wanted is None or given == wanted:
                continue
            if None in (order := positions(wanted, given)) or len(given) != len(wanted):
                raise InputError(
                    f"the {fields[0]} are {list(given)} in {name}, but {list(wanted)} in {owner}. "
                    "Columns are matched by name, so give them the same names"
                )
            changes |= {field: freeze(getattr(self, field).take(order, 1)) for field in fields}
            changes[names] = wanted
        return self.replace(**changes) if changes else self

    def episode_numbers(self) -> Int[np.ndarray, " n"]:
        """An episode starts after every ending, and wherever a step is not where the last led."""
        breaks = (self.terminated | self.truncated)[:-1]
        breaks |= ~leads_on(self.observations, self.next_observations)
        return np.append(0, np.cumsum(breaks))[: len(self)]

    def episodes(self) -> list[Self]:
        ends = np.flatnonzero(np.diff(self.episode_numbers())) + 1
        return [self[start:end] for start, end in pairwise([0, *ends, len(self)]) if end > start]

    def original_rows(self) -> Int[np.ndarray, " n"]:
        """Each step's own row or, if its episode repeats an earlier one exactly, its row there.

        Among finitely many states an episode can recur by chance, and there none is a copy.
        """
        starts = np.flatnonzero(np.diff(self.episode_numbers(), prepend=-1))
        rows = np.arange(len(self))
        first_starts: dict[bytes, int] = {}
        for start, end in pairwise([*starts, len(self)]):
            digest = hashlib.sha256()
            for array in self.observations, self.actions, self.next_observations:
                digest.update(array[start:end].tobytes())
            rows[start:end] -= start - first_starts.setdefault(digest.digest(), start)
        distinct = rows == np.arange(len(self))
        if distinct.all() or not _are_finitely_many(self.observations[distinct]):
            return rows
        return np.arange(len(self))

    def distinct_episodes(self) -> Self:
        """These steps without the episodes that repeat an earlier one, which add no evidence."""
        distinct = self.original_rows() == np.arange(len(self))
        return self if distinct.all() else self[distinct]

    def require_sizes(self, name: str, observation_dim: int, action_dim: int, owner: str) -> None:
        if (self.observation_dim, self.action_dim) != (observation_dim, action_dim):
            raise InputError(
                f"observation size {self.observation_dim} and action size {self.action_dim} in "
                f"{name} do not match observation size {observation_dim} and action size "
                f"{action_dim} in {owner}"
            )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join in order, matching columns by name. Rewards are kept if every part has them."""
        named = max(parts, key=lambda part: bool(part.observation_names) + bool(part.action_names))
        arrays = [part.matched_to(named, "one part", "another").arrays for part in parts]
        shared = set.intersection(*map(set, arrays))
        return cls(
            **{field: joined([each[field] for each in arrays]) for field in shared},
            observation_names=named.observation_names,
            action_names=named.action_names,
        )


def leads_on(
    observations: Float[np.ndarray, "n obs"], successors: Float[np.ndarray, "n obs"]
) -> Bool[np.ndarray, " n-1"]:
    """Whether each row's successor is the next row, whatever the origin and the units."""
    same = np.ones(max(len(observations) - 1, 0), bool)
    if len(same):
        spreads = np.maximum(np.ptp(observations, axis=0), np.ptp(successors, axis=0))
        rounding = np.finfo(observations.dtype).eps * np.abs(observations[0])
        tolerances = SAME_STATE * spreads + rounding
        for start in range(0, len(same), 4096):
            rows = slice(start, start + 4096)
            gaps = np.abs(successors[:-1][rows] - observations[1:][rows])
            same[rows] = (gaps <= tolerances).all(axis=1)
    return same


def _are_finitely_many(states: Float[np.ndarray, "n obs"]) -> bool:
    """Whether they are whole numbers, or mostly recur."""
    sample = states[:10_000]
    return not (sample % 1).any() or 2 * len(np.unique(sample, axis=0)) <= len(sample)


def _named(kind: str, values: Any, names: Iterable[str] | None) -> tuple[np.ndarray, Names | None]:
    array = as_real(f"{kind}s", values)
    array = as_matrix(f"{kind}s", array[:, None] if (kind, array.ndim) == ("action", 1) else array)
    if names is None and hasattr(values, "columns"):
        names = labels_of(values)
    return array, as_names(f"{kind}_names", names, array.shape[1])


def as_flags(name: str, values: Any, count: int) -> Bool[np.ndarray, " n"]:
    if values is None:
        return np.zeros(count, bool)
    array = as_column(name, values)
    if not np.isin(array, (0, 1)).all():
        raise InputError(f"{name} must hold only true and false, or 1 and 0")
    return array.astype(bool)
