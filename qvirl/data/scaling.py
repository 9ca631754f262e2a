"""Changes of units, kept with a model so that users only ever see their own."""

from typing import Self, TypeVar

import equinox as eqx
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from qvirl.data.precision import is_constant, sufficient_dtype
from qvirl.storage import storable

Values = TypeVar("Values", np.ndarray, Array)


@storable("scaling")
class Scaling(eqx.Module):
    """The map from a user's `x` to the model's `(x - shift) / scale`, along the last axis.

    It is in float64 if the data are, so that their offset is removed before they are rounded.
    """

    shift: Float[np.ndarray, " dim"]
    scale: Float[np.ndarray, " dim"]

    @classmethod
    def from_bounds(cls, low: Float[ArrayLike, " dim"], high: Float[ArrayLike, " dim"]) -> Self:
        """Map the box to [-1, 1]."""
        box = np.array([low, high], float)
        low, high = box.astype(sufficient_dtype(box))
        return cls((high + low) / 2, (high - low) / 2)

    @classmethod
    def from_data(cls, main: Float[np.ndarray, "n dim"], other: Float[np.ndarray, "m dim"]) -> Self:
        """Standardise `main`, widening any coordinate in which `other` would then be far out."""
        pooled_mean, pooled_sd = _moments(main, other)
        shift, sd = _moments(main) if len(main) > 1 else (pooled_mean, pooled_sd)
        scale = np.maximum(sd, pooled_sd / 4)
        dtype = np.result_type(main, other, np.float32)
        constant = is_constant(scale, np.abs(shift), dtype)
        return cls(shift.astype(dtype), np.where(constant, 1, scale).astype(dtype))

    def to_model(self, x: Values) -> Values:
        return (x - self.shift) / self.scale

    def to_user(self, x: Values) -> Values:
        return x * self.scale + self.shift


def _moments(
    *parts: Float[np.ndarray, "_ dim"],
) -> tuple[Float[np.ndarray, " dim"], Float[np.ndarray, " dim"]]:
    """The mean and sd of all the rows, in float64, with no copy as large as the data."""
    blocks = [block for part in parts for block in np.array_split(part, len(part) // 4096 + 1)]
    count = max(sum(map(len, blocks)), 1)
    mean = np.sum([block.sum(0, np.float64) for block in blocks], axis=0) / count
    return mean, np.sqrt(np.sum([((block - mean) ** 2).sum(0) for block in blocks], axis=0) / count)
