"""Data are kept in float32, except where that would lose them."""

from typing import Any

import numpy as np
from jaxtyping import Float

from qvirl.support.buffers import is_frozen

# The largest rounding error that is accepted, as a share of a column's range.
HARMLESS_ROUNDING = 1e-4
# Simulators leave noise of about 1e-16 in coordinates that are really constant.
FLOAT64_NOISE = 1e-14


def is_constant(
    spread: Float[np.ndarray, " dim"], size: Float[np.ndarray, " dim"], dtype: Any
) -> np.ndarray:
    """Whether each column varies by no more than the rounding of numbers of its `size`."""
    return spread <= max(np.finfo(dtype).eps, FLOAT64_NOISE) * size + FLOAT64_NOISE


def sufficient_dtype(*parts: Float[np.ndarray, "_ dim"]) -> type[np.floating]:
    """float64 if some column lies so far from zero that float32 would blur it, else float32.

    Frozen arrays have been judged before, and so a slice keeps the precision of the whole.
    """
    if all(part.dtype.itemsize <= 4 and part.dtype.kind == "f" for part in parts):
        return np.float32
    if any(part.dtype == np.float64 and is_frozen(part) for part in parts):
        return np.float64
    if not (filled := [part for part in parts if len(part)]):
        return np.float32
    with np.errstate(over="ignore", invalid="ignore"):
        low = np.min([part.min(0) for part in filled], axis=0).astype(float)
        high = np.max([part.max(0) for part in filled], axis=0).astype(float)
        size = np.maximum(-low, high)
        # A constant column is given a scale of 1.
        spread = np.where(is_constant(high - low, size, np.float64), 1, high - low)
        at_risk = size * np.finfo(np.float32).eps > HARMLESS_ROUNDING * spread
        columns = [part[:, at_risk] for part in filled]
        exact = all(np.array_equal(each.astype(np.float32), each) for each in columns)
    return np.float32 if exact else np.float64
