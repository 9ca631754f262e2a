"""The candidate terms of a reward that nobody has described: each coordinate, and its square."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from qvirl.data.transitions import Transitions
from qvirl.storage import storable

# In sds. A fall can throw a coordinate hundreds of sds away, and one such step must decide nothing.
SOFT_LIMIT = 5.0
# The steps that set each coordinate's centre and spread.
EXPERT_STEPS, OTHER_STEPS = 1500, 4000
EFFORT, ALIVE = "effort", "alive"


@storable("terms")
@dataclass(frozen=True, eq=False)
class Terms:
    """The features x and (x^2 - 1) / 2 of each standardised coordinate x of [s, a], and then 1.

    No reward follows a termination, so the constant's weight is the bonus for staying alive.
    A coordinate that never varies has an infinite `spread`, and features of zero.
    If there are `efforts`, the feature before the constant pools the squares of that many actions.
    """

    centre: Float[np.ndarray, " z"]
    spread: Float[np.ndarray, " z"]
    efforts: int = 0

    @classmethod
    def of(cls, demos: Transitions, others: Sequence[Transitions]) -> Self:
        """Standardise on the expert's steps and on other policies' together."""
        rng, others = np.random.default_rng(0), [steps for steps in others if len(steps)]
        shares = [(steps, OTHER_STEPS // len(others)) for steps in others] + [(demos, EXPERT_STEPS)]
        samples = [steps[rng.integers(len(steps), size=n)] for steps, n in shares if len(steps)]
        if not samples:
            size = demos.observation_dim + demos.action_dim
            return cls(np.zeros(size), np.ones(size))
        z = np.vstack([steps.inputs for steps in samples], dtype=np.float64)
        # An action costs nothing at zero, so there its square alone can express a cost.
        acts = np.arange(z.shape[1]) >= demos.observation_dim
        centre = np.where(acts & (z.min(0) <= 0) & (z.max(0) >= 0), 0, z.mean(0))
        spread = np.sqrt(np.mean((z - centre) ** 2, axis=0))
        return cls(centre, np.where(np.ptp(z, axis=0) > 0, spread, np.inf))

    def __call__(
        self, observations: Float[np.ndarray, "n obs"], actions: Float[np.ndarray, "n act"]
    ) -> Float[np.ndarray, "n terms"]:
        standard = (np.hstack([observations, actions]) - self.centre) / self.spread
        x = SOFT_LIMIT * np.tanh(standard.astype(np.float32) / SOFT_LIMIT)
        squares = (x * x - np.isfinite(self.spread)) / 2
        pooled = [squares[:, -m:].sum(1, keepdims=True) / m**0.5] if (m := self.efforts) else []
        return np.hstack([x, squares, *pooled, np.ones((len(x), 1), np.float32)])

    @property
    def last_names(self) -> tuple[str, ...]:
        """Of the terms that belong to no one coordinate."""
        return (EFFORT, ALIVE) if self.efforts else (ALIVE,)

    def names(self, coordinates: Sequence[str]) -> tuple[str, ...]:
        return *coordinates, *(f"{name}^2" for name in coordinates), *self.last_names

    @property
    def per_user_unit(self) -> Float[np.ndarray, " terms"]:
        """The factors that turn weights into those of z - centre and of (z - centre)^2."""
        return np.concatenate(
            [1 / self.spread, 0.5 / self.spread**2, np.ones(len(self.last_names))]
        )
