"""Radial features around states spread through the data.

A trained network keeps only the features that its own solution needs. The posterior must also
express the solutions that were not chosen, above all far from the demonstrations.
"""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.spatial.distance import cdist

from qvirl.storage import storable


@storable("landmarks")
class Landmarks(eqx.Module):
    """Nystrom features: standard normal weights on them give an RBF process of variance 1."""

    centres: Float[np.ndarray, "landmarks obs"]
    whitener: Float[np.ndarray, "landmarks landmarks"]

    @classmethod
    def spread_over(cls, states: Float[np.ndarray, "n obs"], count: int) -> Self:
        """Take each centre as far as possible from those before it."""
        rows: list[int] = []
        distances = np.full(len(states), np.inf)
        while len(rows) < count and distances.max(initial=0) > 0:
            rows.append(int(distances.argmax()))
            distances = np.minimum(distances, cdist(states, states[rows[-1:]])[:, 0])
        centres = states[np.array(rows, int)]
        similarity = np.exp(-cdist(centres, centres, "sqeuclidean") / (2 * states.shape[1]))
        eigenvalues, basis = np.linalg.eigh(similarity)
        return cls(centres, (basis / np.sqrt(eigenvalues + 1e-5)).astype(np.float32))

    def __call__(self, states: Float[Array, "n obs"]) -> Float[Array, "n landmarks"]:
        return jnp.exp(-jnp.mean((states[:, None] - self.centres) ** 2, axis=2) / 2) @ self.whitener
