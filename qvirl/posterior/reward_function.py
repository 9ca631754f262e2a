"""The reward for one value of the weights, with all that does not depend on the step done once."""

import numpy as np
from jaxtyping import Float

from qvirl.reward.basis import RewardBasis
from qvirl.reward.kernels import Function, MaternKernel, Points, RBFKernel
from qvirl.reward.priors import QuadraticMean
from qvirl.reward.terms import Terms

# A block's kernel values then stay in the processor's cache.
BLOCK = 128


class RewardFunction:
    """`basis.at(z) @ [*weights, 1]`, plus `extra(z)` if that is given.

    Built-in features, means and kernels are called directly. Only a user's need to be checked.
    """

    def __init__(
        self,
        basis: RewardBasis,
        weights: Float[np.ndarray, " weights"],
        extra: Function | None = None,
    ) -> None:
        self._basis, self._extra, count = basis, extra, basis.named_count
        if (named := basis.named) is not None:
            self._named_weights = named.mean + named.sd * weights[:count]
        if (smooth := basis.smooth) is not None:
            self._coefficients = smooth.offset + smooth.size * smooth.projection @ weights[count:]
            kernel = smooth.prior.kernel
            built_in = type(kernel) in (RBFKernel, MaternKernel)
            self._cross = kernel.against(smooth.inputs) if built_in else None  # type: ignore[attr-defined]

    def __call__(self, z: Points) -> Float[np.ndarray, " n"]:
        values = np.empty(len(z))
        for start in range(0, len(z), BLOCK):
            values[start : start + BLOCK] = self._block(z[start : start + BLOCK])
        return values

    def _block(self, z: Points) -> Float[np.ndarray, " n"]:
        named, smooth, size = self._basis.named, self._basis.smooth, self._basis.observation_dim
        step, values = (z[:, :size], z[:, size:]), np.zeros(len(z))
        if named is not None:
            built_in = isinstance(named.features, Terms)
            features = named.features(*step) if built_in else named.features_at(z, size)
            values += features @ self._named_weights
        if smooth is not None:
            prior = smooth.prior
            built_in = isinstance(prior.mean, QuadraticMean)
            values += prior.mean(*step) if built_in else prior.mean_at(z, size)
            cross = self._cross(z) if self._cross else prior.covariance(z, smooth.inputs)
            values += cross @ self._coefficients
        return values if self._extra is None else values + self._extra(z)
