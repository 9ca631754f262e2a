"""A Gaussian over Q's weights."""

import equinox as eqx
import numpy as np
from jaxtyping import Float

from qvirl.storage import storable


@storable("gaussian_weights")
class GaussianWeights(eqx.Module):
    """N(mean, scale scale')."""

    mean: Float[np.ndarray, " weights"]
    scale: Float[np.ndarray, "weights weights"]

    def sample(self, rng: np.random.Generator, count: int) -> Float[np.ndarray, "count weights"]:
        return self.mean + rng.standard_normal((count, len(self.mean))) @ self.scale.T
