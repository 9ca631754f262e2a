"""Radial functions around states that are spread through the data."""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist

from qvirl.storage import storable

# A function's width, in distances between neighbouring centres.
OVERLAP = 2.0
LLOYD_STEPS = 5


@storable("landmarks")
class Landmarks(eqx.Module):
    """Nystrom features: standard normal weights on them give an RBF process of variance 1.

    `length` is that process's, as a root mean square over the coordinates.
    """

    centres: Float[np.ndarray, "landmarks obs"]
    whitener: Float[np.ndarray, "landmarks landmarks"]
    length: Float[np.ndarray, ""] | float = 1.0

    @classmethod
    def spread_over(cls, states: Float[np.ndarray, "n obs"], count: int) -> Self:
        """Wide functions, each centred as far as possible from those before it."""
        rows: list[int] = []
        distances = np.full(len(states), np.inf)
        while len(rows) < count and distances.max(initial=0) > 0:
            rows.append(int(distances.argmax()))
            distances = np.minimum(distances, cdist(states, states[rows[-1:]])[:, 0])
        return cls._around(states[np.array(rows, int)], 1.0)

    @classmethod
    def tiling(cls, states: Float[np.ndarray, "n obs"], count: int) -> Self:
        """Functions that are as narrow as their number allows, centred on clusters of states."""
        centres = cls.spread_over(states, count).centres.copy()
        if len(centres) < 2:
            return cls._around(centres, 1.0)
        for _ in range(LLOYD_STEPS):
            members = vq(states, centres)[0] == np.arange(len(centres))[:, None]
            centres = (members @ states + centres) / (members.sum(1, keepdims=True) + 1)
        spacing = np.median(np.sort(cdist(centres, centres))[:, 1])
        return cls._around(centres.astype(np.float32), OVERLAP * spacing / states.shape[1] ** 0.5)

    @classmethod
    def _around(cls, centres: Float[np.ndarray, "landmarks obs"], length: float) -> Self:
        distances = cdist(centres, centres, "sqeuclidean") / centres.shape[1]
        eigenvalues, basis = np.linalg.eigh(np.exp(-distances / (2 * length**2)))
        whitener = basis / np.sqrt(eigenvalues + 1e-5)
        return cls(centres, whitener.astype(np.float32), np.array(length, np.float32))

    def __call__(self, states: Float[Array, "n obs"]) -> Float[Array, "n landmarks"]:
        distances = jnp.mean((states[:, None] - self.centres) ** 2, axis=2)
        return jnp.exp(-distances / (2 * self.length**2)) @ self.whitener
