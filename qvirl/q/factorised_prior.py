"""The reward prior on one evaluation set, factorised in float64."""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar
from scipy import linalg

from qvirl.data.transitions import Transitions
from qvirl.reward.priors import GPPrior
from qvirl.support.errors import InputError

REMAINDER_SD = 0.25


class FactorisedPrior(eqx.Module):
    """N(mean, K + nugget I) in K's eigenbasis, where a new nugget costs no new factorisation."""

    mean: Float[np.ndarray, " m"]
    eigenvalues: Float[np.ndarray, " m"]
    basis: Float[np.ndarray, "m m"]

    @classmethod
    def at(cls, prior: GPPrior, transitions: Transitions) -> Self:
        z = transitions.inputs
        covariance = prior.covariance(z, z)
        eigenvalues, basis = np.linalg.eigh(covariance)
        tolerance = 1e-4 * eigenvalues.max(initial=0)
        if (eigenvalues < -tolerance).any() or not np.allclose(
            covariance, covariance.T, atol=tolerance / max(len(z), 1)
        ):
            raise InputError("the prior's kernel is not symmetric and positive semi-definite")
        if len(z) and tolerance == 0:
            raise InputError("the prior's kernel is zero on the data, so no reward is uncertain")
        return cls(prior.mean_at(z, transitions.observation_dim), eigenvalues.clip(0), basis)

    @property
    def variance(self) -> float:
        """The prior's average variance at one point."""
        return float(self.eigenvalues.mean()) if len(self.mean) else 1.0

    @property
    def spread(self) -> float:
        """The typical distance of a reward from the average one."""
        return float(np.sqrt(self.variance + (self.mean.var() if len(self.mean) else 0)))

    def in_units_of(self, unit: float) -> Self:
        return type(self)(self.mean / unit, self.eigenvalues / unit**2, self.basis)

    def whitener(
        self, nugget: float, offsets: Float[np.ndarray, "m act"]
    ) -> Float[np.ndarray, "m m"]:
        """C^-1, where C C' is the covariance of the implied rewards.

        Beside K and the nugget it holds a remainder: the true Q's curvature varies smoothly with
        (s, a) in ways that the weights cannot follow. `offsets` are the whitened distances x of
        the actions from the best ones; the remainder is a quadratic form in x, integrated out.
        """
        kernel = self.basis * self.eigenvalues @ self.basis.T
        remainder = REMAINDER_SD**2 * remainder_covariance(kernel / self.variance, offsets)
        identity = np.eye(len(kernel))
        root = linalg.cholesky(kernel + remainder + nugget * identity, lower=True)
        return linalg.solve_triangular(root, identity, lower=True)

    def log_density(self, rewards: Float[Array, " m"], nugget: Scalar) -> Scalar:
        variances = self.eigenvalues + nugget
        rotated = (rewards - self.mean) @ self.basis
        return -jnp.sum(rotated**2 / variances + jnp.log(2 * jnp.pi * variances)) / 2


def remainder_covariance(
    correlation: Float[np.ndarray, "m m"], offsets: Float[np.ndarray, "m act"]
) -> Float[np.ndarray, "m m"]:
    """The covariance of x' E(z) x, where E's entries are independent draws with this correlation.

    The average of E's trace is taken out. It would change the overall size of P, which the
    likelihood knows, and so explain away the very cost of leaving the expert's actions.
    """
    lengths = (offsets**2).sum(1)
    isotropic = np.outer(lengths, lengths) / offsets.shape[1]
    weights = lengths / max(lengths.sum(), np.finfo(float).tiny)
    means = correlation @ weights
    centred = correlation - means - means[:, None] + means @ weights
    return correlation * ((offsets @ offsets.T) ** 2 - isotropic) + centred * isotropic
