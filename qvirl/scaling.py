"""Changes of units, kept with a model so that users only ever see their own."""

from typing import Self, TypeVar

import equinox as eqx
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from qvirl.storage import storable

Values = TypeVar("Values", np.ndarray, Array)


@storable("scaling")
class Scaling(eqx.Module):
    """The map from a user's `x` to the model's `(x - shift) / scale`, along the last axis."""

    shift: Float[np.ndarray, " dim"]
    scale: Float[np.ndarray, " dim"]

    @classmethod
    def from_bounds(cls, low: Float[ArrayLike, " dim"], high: Float[ArrayLike, " dim"]) -> Self:
        """Map the box to [-1, 1]."""
        low, high = np.asarray(low, np.float32), np.asarray(high, np.float32)
        return cls((high + low) / 2, (high - low) / 2)

    @classmethod
    def from_data(cls, main: Float[np.ndarray, "n dim"], other: Float[np.ndarray, "m dim"]) -> Self:
        """Standardise `main`, widening any coordinate in which `other` would then be far out."""
        pooled = np.vstack([main, other]).astype(np.float64)
        if len(pooled) == 0:
            pooled = np.zeros((1, pooled.shape[1]))
        rows = pooled[: len(main)] if len(main) > 1 else pooled
        shift, scale = rows.mean(0), np.maximum(rows.std(0), pooled.std(0) / 4)
        constant = scale <= 1e-7 * np.abs(shift) + 1e-8
        return cls(shift.astype(np.float32), np.where(constant, 1, scale).astype(np.float32))

    def to_model(self, x: Values) -> Values:
        return (x - self.shift) / self.scale

    def to_user(self, x: Values) -> Values:
        return x * self.scale + self.shift
