"""Every combination of some axes' values."""

import numpy as np
from jaxtyping import Float


def grid_of(*axes: Float[np.ndarray, " _"]) -> Float[np.ndarray, "points axes"]:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
