"""Distributions over Q's weights: a Gaussian, or the draws of Markov chains."""

from typing import NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Float

from qvirl.storage import storable
from qvirl.support.randomness import resample


@storable("gaussian_weights")
class GaussianWeights(eqx.Module):
    """N(mean, scale scale')."""

    mean: Float[np.ndarray, " weights"]
    scale: Float[np.ndarray, "weights weights"]

    def sample(self, rng: np.random.Generator, count: int) -> Float[np.ndarray, "count weights"]:
        return self.mean + rng.standard_normal((count, len(self.mean))) @ self.scale.T


@storable("sampled_weights")
class SampledWeights(eqx.Module):
    draws: Float[np.ndarray, "chains draws weights"]

    @property
    def mean(self) -> Float[np.ndarray, " weights"]:
        return self.draws.mean(axis=(0, 1), dtype=np.float64)

    @property
    def scale(self) -> Float[np.ndarray, "weights rank"]:
        """A root of the draws' covariance."""
        centred = np.concatenate(self.draws) - self.mean
        return np.transpose(np.linalg.qr(centred / np.sqrt(len(centred)), mode="r"))

    def sample(self, rng: np.random.Generator, count: int) -> Float[np.ndarray, "count weights"]:
        return resample(self.draws, rng, count)


class WeightPosterior(NamedTuple):
    """An engine's answer. `whitened_rewards` is u on the evaluation set, averaged or by draw.

    The reward is read out with u linearised about the weights in `anchor`.
    """

    distribution: GaussianWeights | SampledWeights
    anchor: Float[np.ndarray, " weights"]
    whitened_rewards: Float[np.ndarray, "*draws m"]
    diagnostics: dict[str, float]
