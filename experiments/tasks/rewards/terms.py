"""A reward that is a sum of named terms in the observation and the action."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import gymnasium as gym
import numpy as np
from jaxtyping import Float

from qvirl import InputError
from qvirl.data.coordinate_names import names_of
from qvirl.reward.terms import ALIVE

ACTIONS = "actions"


@dataclass(frozen=True)
class Term:
    """`weight * (x - centre) ** power`, where x is the coordinate that `of` names.

    `of` may also be "actions", which sums the term over every action, or "alive", which pays
    `weight` at every step.
    """

    of: str
    weight: float
    centre: float = 0.0
    power: int = 1

    def __post_init__(self) -> None:
        for name in "weight", "centre":
            value = getattr(self, name)
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise InputError(f"the {name} of {self.of!r} must be a number, got {value!r}")
        if self.power not in (1, 2):
            raise InputError(f"the power of {self.of!r} must be 1 or 2, got {self.power!r}")
        if self.of == ALIVE and (self.centre, self.power) != (0, 1):
            raise InputError(f"{ALIVE!r} takes only a weight")


def read_terms(entries: Sequence[Mapping[str, Any]]) -> tuple[Term, ...]:
    """Terms from their entries in a config."""
    try:
        if terms := tuple(Term(**entry) for entry in entries):
            return terms
    except TypeError:
        pass
    raise InputError(
        "a reward is a list of terms, each with `of` and `weight`, and optionally `centre` and "
        f"`power`, such as [{{of: forward velocity, weight: -1}}]; got {entries!r}"
    )


@dataclass(frozen=True, eq=False)
class KnownReward:
    """The terms multiplied out, over the coordinates of [observation, action]."""

    names: tuple[str, ...]
    constant: float
    linear: Float[np.ndarray, " obs+act"]
    quadratic: Float[np.ndarray, " obs+act"]

    @classmethod
    def of(cls, terms: Sequence[Term], env: gym.Env) -> Self:
        """Coordinates with no known names are called `observation 0`, `action 0` and so on."""
        observations, actions = names_of(env)
        observations = observations or _numbered("observation", env.observation_space)
        actions = actions or _numbered("action", env.action_space)
        names = (*observations, *actions)
        constant, (linear, quadratic) = 0.0, np.zeros((2, len(names)))
        for term in terms:
            if term.of == ALIVE:
                constant += term.weight
                continue
            if term.of not in (*names, ACTIONS):
                known = ", ".join((ALIVE, ACTIONS, *names))
                raise InputError(f"a reward term is of {term.of!r}, but the task has only {known}")
            for column in map(names.index, actions if term.of == ACTIONS else [term.of]):
                constant += term.weight * (-term.centre) ** term.power
                linear[column] += term.weight * (1 if term.power == 1 else -2 * term.centre)
                quadratic[column] += term.weight * (term.power == 2)
        return cls(names, constant, linear, quadratic)

    def __call__(self, inputs: Float[np.ndarray, "*batch obs+act"]) -> Float[np.ndarray, "*batch"]:
        inputs = np.asarray(inputs, float)
        return self.constant + inputs @ self.linear + inputs**2 @ self.quadratic

    @property
    def coordinates(self) -> tuple[str, ...]:
        """The names of those that the reward depends on."""
        used = np.flatnonzero(abs(self.linear) + abs(self.quadratic))
        return tuple(self.names[column] for column in used)


class ReplacedReward(gym.Wrapper):
    """Pays the terms' sum, at the observation in which each action is taken."""

    def __init__(self, env: gym.Env, terms: Sequence[Term]) -> None:
        super().__init__(env)
        self._reward = KnownReward.of(terms, env)

    def reset(self, **options: Any) -> tuple[np.ndarray, dict[str, Any]]:
        self._observation, info = self.env.reset(**options)
        return self._observation, info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward = float(self._reward(np.append(self._observation, action)))
        self._observation, _, terminated, truncated, _ = self.env.step(action)
        return self._observation, reward, terminated, truncated, {}


def _numbered(kind: str, space: gym.Space) -> tuple[str, ...]:
    return tuple(f"{kind} {i}" for i in range(math.prod(space.shape or ())))
