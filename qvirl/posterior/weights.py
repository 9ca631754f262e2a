"""Distributions over weights: a Gaussian, or draws from Markov chains or from a mixture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from qvirl.storage import storable
from qvirl.support.randomness import resample


@storable("gaussian_weights")
@dataclass(frozen=True, eq=False)
class GaussianWeights:
    """N(mean, scale scale')."""

    mean: Float[np.ndarray, " weights"]
    scale: Float[np.ndarray, "weights rank"]

    def __post_init__(self) -> None:
        # BLAS rounds differently in each layout, and a saved model is read back in this one.
        object.__setattr__(self, "scale", np.ascontiguousarray(self.scale))

    def sample(self, rng: np.random.Generator, count: int) -> Float[np.ndarray, "count weights"]:
        return self.mean + rng.standard_normal((count, self.scale.shape[1])) @ self.scale.T


@storable("sampled_weights")
@dataclass(frozen=True, eq=False)
class SampledWeights:
    draws: Float[np.ndarray, "chains draws weights"]

    @cached_property
    def mean(self) -> Float[np.ndarray, " weights"]:
        return self.draws.mean(axis=(0, 1), dtype=np.float64)

    @cached_property
    def scale(self) -> Float[np.ndarray, "weights rank"]:
        """A root of the draws' covariance."""
        centred = np.concatenate(self.draws) - self.mean
        return np.transpose(np.linalg.qr(centred / np.sqrt(len(centred)), mode="r"))

    def sample(self, rng: np.random.Generator, count: int) -> Float[np.ndarray, "count weights"]:
        return resample(self.draws, rng, count)


WeightDistribution = GaussianWeights | SampledWeights
