"""Gaussians over Q's weights, and over a function's values."""

from typing import NamedTuple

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


class WeightPosterior(NamedTuple):
    """An engine's answer. `whitened_rewards` is E[u] on the evaluation set."""

    gaussian: GaussianWeights
    whitened_rewards: Float[np.ndarray, " m"]
    diagnostics: dict[str, float]


def correlated_noise(
    covariance: Float[np.ndarray, "n n"], rng: np.random.Generator, count: int
) -> Float[np.ndarray, "count n"]:
    """Zero-mean Gaussian draws. The covariance may be singular, as at repeated points."""
    eigenvalues, basis = np.linalg.eigh(covariance)
    return rng.standard_normal((count, len(basis))) * np.sqrt(eigenvalues.clip(0)) @ basis.T
