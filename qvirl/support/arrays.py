"""Checks on the arrays that users hand in, and their way to the device."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PyTree

from qvirl.support.buffers import aligned_empty, is_frozen
from qvirl.support.errors import InputError

BLOCK = 500
# Larger data are worth a compilation of their own, and not worth a copy.
MOST_PADDED_ROWS = 2**14


def to_device(values: Float[ArrayLike, "*shape"]) -> Float[Array, "*shape"]:
    """Compiled code works in float32, whether or not x64 is on."""
    return jax.device_put(np.asarray(values, np.float32))


def padded_to_device(rows: Float[np.ndarray, "n d"]) -> Float[Array, "padded d"]:
    """For data that compiled code only picks rows from: similar sizes then share that code."""
    if len(rows) > MOST_PADDED_ROWS:
        return to_device(rows)
    multiple = max(1024, 2 ** len(rows).bit_length() // 8)
    return to_device(np.pad(rows, ((0, -len(rows) % multiple), (0, 0))))


def in_blocks(rows: PyTree, size: int = BLOCK) -> Iterator[PyTree]:
    """Arrays padded to one size, which bounds the memory and needs one compilation for any n."""

    def block(start: int, array: np.ndarray) -> np.ndarray:
        padded = np.zeros((size, *array.shape[1:]), array.dtype)
        padded[: len(array) - start] = array[start : start + size]
        return padded

    for start in range(0, max(len(jax.tree.leaves(rows)[0]), 1), size):
        yield jax.tree.map(partial(block, start), rows)


def map_blocks(function: Callable[[PyTree], PyTree], rows: PyTree) -> PyTree:
    """`function(rows)` as NumPy arrays, for a compiled function that treats each row by itself."""
    wholes: list[np.ndarray] = []
    size = len(jax.tree.leaves(rows)[0])
    for start, block in zip(count(0, BLOCK), in_blocks(rows)):
        parts, structure = jax.tree.flatten(function(block))
        wholes = wholes or [aligned_empty((size, *x.shape[1:]), x.dtype) for x in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole[start : start + BLOCK] = np.asarray(part)[: size - start]
    return jax.tree.unflatten(structure, wholes)


def as_real(name: str, values: Any) -> np.ndarray:
    """`values` as an array of real numbers of any type, with no copy."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"its type is {array.dtype}")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of real numbers: {error}") from error
    return array


def as_finite(name: str, values: Any, dtype: type = np.float32) -> Float[np.ndarray, "..."]:
    """`values` as finite real numbers, copied unless frozen. An error names the first bad row."""
    array = as_real(name, values)
    with np.errstate(over="ignore", invalid="ignore"):
        if not (is_frozen(array) and array.dtype == dtype):
            given, array = array, aligned_empty(array.shape, dtype)
            array[...] = given
        if np.isfinite(array.sum()):
            return array
    bad = np.argwhere(~np.isfinite(np.atleast_1d(array)))
    if len(bad):
        raise InputError(
            f"{name} has {len(bad)} NaN or infinite entries, the first in row {bad[0, 0]}"
        )
    return array


def as_matrix(name: str, values: Any, columns: int | None = None) -> np.ndarray:
    """`values` as a real matrix with one row a step, with no copy."""
    array = as_real(name, values)
    if array.ndim != 2 or array.shape[1] == 0 or columns not in (None, array.shape[1]):
        raise InputError(f"{name} must have shape (n, {columns or 'size'}), got {array.shape}")
    return array


def as_rows(name: str, values: Any, columns: int | None = None) -> Float[np.ndarray, "n columns"]:
    """`values` as a finite float32 matrix with one row a step."""
    return as_finite(name, as_matrix(name, values, columns))


def as_column(name: str, values: Any) -> Float[np.ndarray, " n"]:
    array = as_finite(name, values)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} must have shape (n,) or (n, 1), got {array.shape}")
    return array.reshape(-1)


def require_same_length(**arrays: np.ndarray | None) -> None:
    lengths = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(lengths.values())) > 1:
        listing = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"the arrays must have the same number of rows, but {listing}")


def largest(values: Float[Array, "*batch choices"]) -> Float[Array, "*batch"]:
    """The maximum over the last axis, for code that is differentiated.

    `max` finds its gradient by comparing each value with the result. XLA may compute the values
    twice, rounded differently, and then none is equal to it and the gradient is 0/0.
    """
    first = jnp.arange(values.shape[-1]) == values.argmax(-1, keepdims=True)
    # Ties share the gradient, as they do under `max`.
    return values.mean(-1, where=first | (values == jnp.max(values, -1, keepdims=True)))
