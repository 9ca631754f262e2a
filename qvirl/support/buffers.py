"""Arrays that can be shared, with each other and with JAX on a CPU, so that data are held once."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Shaped
from numpy.typing import DTypeLike

# JAX reads memory that starts at a multiple of this in place, and copies any other.
ALIGNMENT = 64


def aligned_empty(shape: Sequence[int], dtype: DTypeLike) -> Shaped[np.ndarray, "..."]:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


def freeze(array: Shaped[np.ndarray, "..."]) -> Shaped[np.ndarray, "..."]:
    """Make it read-only, and the memory behind it too."""
    for each in array, array.base:
        if isinstance(each, np.ndarray):
            each.flags.writeable = False
    return array


def is_frozen(array: Shaped[np.ndarray, "..."]) -> bool:
    """Whether nothing can change it, in which case it need not be copied."""
    owner = array if array.base is None else array.base
    if not isinstance(owner, np.ndarray):
        return False
    return owner.flags.owndata and not (owner.flags.writeable or array.flags.writeable)


def joined(parts: Sequence[Shaped[np.ndarray, "_ ..."]]) -> Shaped[np.ndarray, "rows ..."]:
    """Their concatenation, aligned and frozen."""
    dtypes = {part.dtype for part in parts}
    whole = aligned_empty((sum(map(len, parts)), *parts[0].shape[1:]), np.result_type(*dtypes))
    return freeze(np.concatenate(parts, out=whole))
