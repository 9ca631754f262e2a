"""The reward's value and variance at given steps, with all that no step changes done once."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from qvirl.reward.basis import RewardBasis
from qvirl.reward.kernels import Function, MaternKernel, Points, RBFKernel
from qvirl.reward.priors import QuadraticMean
from qvirl.reward.terms import Terms

# A block's kernel values then stay in the processor's cache.
BLOCK = 128


class Evaluated(NamedTuple):
    """The prior's functions at the steps `z`. A part that the prior lacks has no columns."""

    z: Points
    features: Float[np.ndarray, "n named"]
    cross: Float[np.ndarray, "n inputs"]
    mean: Float[np.ndarray, " n"] | float


class RewardFunction:
    """`basis.at(z) @ [*weights, 1]`, plus `extra(z)` if that is given."""

    def __init__(
        self,
        basis: RewardBasis,
        weights: Float[np.ndarray, " weights"],
        extra: Function | None = None,
    ) -> None:
        self._basis, self._extra, count = basis, extra, basis.named_count
        self._named_weights = self._coefficients = np.zeros(0)
        if (named := basis.named) is not None:
            self._named_weights = named.mean + named.sd * weights[:count]
        if (smooth := basis.smooth) is not None:
            self._coefficients = smooth.offset + smooth.size * smooth.projection @ weights[count:]
            kernel = smooth.prior.kernel
            built_in = type(kernel) in (RBFKernel, MaternKernel)
            self._cross = kernel.against(smooth.inputs) if built_in else None  # type: ignore[attr-defined]

    def __call__(self, z: Points) -> Float[np.ndarray, " n"]:
        return by_block(lambda block: self.value(self.evaluate(block)), z)

    def evaluate(self, z: Points) -> Evaluated:
        """Built-in features, means and kernels are called directly. Only a user's are checked."""
        named, smooth, size = self._basis.named, self._basis.smooth, self._basis.observation_dim
        step, features = (z[:, :size], z[:, size:]), z[:, :0]
        if named is not None:
            built_in = isinstance(named.features, Terms)
            features = named.features(*step) if built_in else named.features_at(z, size)
        if smooth is None:
            return Evaluated(z, features, z[:, :0], 0.0)
        prior = smooth.prior
        mean = (
            prior.mean(*step) if isinstance(prior.mean, QuadraticMean) else prior.mean_at(z, size)
        )
        cross = self._cross(z) if self._cross else prior.covariance(z, smooth.inputs)
        return Evaluated(z, features, cross, mean)

    def value(self, at: Evaluated) -> Float[np.ndarray, " n"]:
        values = at.features @ self._named_weights + at.mean + at.cross @ self._coefficients
        return values if self._extra is None else values + self._extra(at.z)


class RewardVariance:
    """That of weights with covariance `scale scale'`, and of what the basis leaves out."""

    def __init__(self, basis: RewardBasis, scale: Float[np.ndarray, "weights rank"]) -> None:
        self._smooth = basis.smooth
        self._named_scale, self._smooth_scale = np.split(scale.astype(float), [basis.named_count])
        if basis.named is not None:
            self._named_scale *= basis.named.sd[:, None]

    def __call__(self, at: Evaluated) -> Float[np.ndarray, " n"]:
        spread = at.features @ self._named_scale
        if (smooth := self._smooth) is None:
            return np.vecdot(spread, spread)
        features = smooth.size * (at.cross @ smooth.projection)
        spread += features @ self._smooth_scale
        return np.vecdot(spread, spread) + smooth.left_out_variance(at.z, features)


def by_block(function: Function, z: Points) -> Float[np.ndarray, " n"]:
    values = np.empty(len(z))
    for start in range(0, len(z), BLOCK):
        values[start : start + BLOCK] = function(z[start : start + BLOCK])
    return values
