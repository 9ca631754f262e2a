"""The transitions at which the reward prior is evaluated, and its factorisation there."""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar
from scipy import linalg

from qvirl.errors import InputError
from qvirl.priors import GPPrior
from qvirl.transitions import Transitions

DEMONSTRATION_SHARE = 1 / 3
REMAINDER_SD = 0.5


def choose_transitions(
    demos: Transitions, aux: Transitions, size: int, rng: np.random.Generator
) -> Transitions:
    """At most `size` transitions: a third demonstrations, or more if auxiliary ones are few."""
    demo_count = min(len(demos), max(round(size * DEMONSTRATION_SHARE), size - len(aux)))
    demo_rows, aux_rows = rng.permutation(len(demos)), rng.permutation(len(aux))
    return Transitions.concatenate(
        [demos[demo_rows[:demo_count]], aux[aux_rows[: size - demo_count]]]
    )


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
        remainder = REMAINDER_SD**2 * kernel / self.variance * (offsets @ offsets.T) ** 2
        identity = np.eye(len(kernel))
        root = linalg.cholesky(kernel + remainder + nugget * identity, lower=True)
        return linalg.solve_triangular(root, identity, lower=True)

    def log_density(self, rewards: Float[Array, " m"], nugget: Scalar) -> Scalar:
        variances = self.eigenvalues + nugget
        rotated = (rewards - self.mean) @ self.basis
        return -jnp.sum(rotated**2 / variances + jnp.log(2 * jnp.pi * variances)) / 2
