"""Q(s, .) at one state, quadratic in the action, in two forms. Callers map over states.

Actions are in model units, where a bounded action lies in [-1, 1].
"""

import math
from abc import abstractmethod
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import erfc
from jax.scipy.stats import norm
from jaxtyping import Array, Float, Scalar

from qvirl.q.family import Action, Perturbation, QFamily


class QuadraticQ(QFamily):
    """A perturbation [c, g, d] gives Q + c + g' P (a - peak) - 1/2 sum_j d_j x_j^2.

    Here x = L' (a - peak) is the whitened action, and P = L L'.
    """

    @classmethod
    @abstractmethod
    def from_outputs(
        cls, value: Scalar, mu: Action, log_diagonal: Action, coupling: Float[Array, " pairs"]
    ) -> Self: ...

    @property
    @abstractmethod
    def location(self) -> Action:
        """mu: the mean of the expert's action before any clipping."""

    @property
    @abstractmethod
    def curvature(self) -> Float[Array, "act act"]:
        """P."""

    def shifted(self, shift: Action) -> Self:
        """The perturbation that only moves mu."""
        return self.perturb(jnp.pad(shift, (1, len(shift))))


class FullQ(QuadraticQ):
    """Q(a) = value - |L' a - L' mu|^2 / 2. Holding L' mu spares a solve in every draw."""

    factor: Float[Array, "act act"]
    whitened_mu: Action

    @classmethod
    def from_outputs(
        cls, value: Scalar, mu: Action, log_diagonal: Action, coupling: Float[Array, " pairs"]
    ) -> Self:
        unit_lower = jnp.eye(len(mu), dtype=mu.dtype).at[np.tril_indices(len(mu), -1)].set(coupling)
        factor = jnp.exp(log_diagonal / 2)[:, None] * unit_lower
        return cls(value, factor, _transposed_product(factor, mu))

    def whiten(self, action: Action) -> Action:
        return _transposed_product(self.factor, action) - self.whitened_mu

    def __call__(self, action: Action) -> Scalar:
        return self.value - jnp.sum(self.whiten(action) ** 2) / 2

    @property
    def location(self) -> Action:
        return solve_triangular(self.factor, self.whitened_mu[:, None], lower=True, trans="T")[:, 0]

    @property
    def peak(self) -> Action:
        return self.location

    @property
    def curvature(self) -> Float[Array, "act act"]:
        return self.factor @ self.factor.T

    def log_likelihood(self, action: Action, beta: Scalar, misfit: Action) -> Scalar:
        root = jnp.sqrt(beta)
        exact = norm.logpdf(root * self.whiten(action)) + jnp.log(root * jnp.diag(self.factor))
        return jnp.sum(exact - beta * misfit * jnp.sum(self.factor**2, axis=1) / 2)

    def perturb(self, perturbation: Perturbation) -> Self:
        lift, shift, stiffness = _split(perturbation)
        tilt, root = _transposed_product(self.factor, shift), jnp.sqrt(stiffness)
        value = self.value + lift + jnp.sum(tilt**2 / stiffness) / 2
        return type(self)(value, self.factor * root, root * self.whitened_mu + tilt / root)


class SaturatingQ(QuadraticQ):
    """Diagonal P and a free mu. The actuator clips, so entries at a bound are censored."""

    mu: Action
    diagonal: Action

    @classmethod
    def from_outputs(
        cls, value: Scalar, mu: Action, log_diagonal: Action, coupling: Float[Array, " pairs"]
    ) -> Self:
        return cls(value, mu, jnp.exp(log_diagonal))

    def __call__(self, action: Action) -> Scalar:
        excess = (action - self.mu) ** 2 - (self.peak - self.mu) ** 2
        return self.value - jnp.sum(self.diagonal * excess) / 2

    @property
    def location(self) -> Action:
        return self.mu

    @property
    def peak(self) -> Action:
        return jnp.clip(self.mu, -1, 1)

    @property
    def curvature(self) -> Float[Array, "act act"]:
        return jnp.diag(self.diagonal)

    def whiten(self, action: Action) -> Action:
        return jnp.sqrt(self.diagonal) * (action - self.peak)

    def log_likelihood(self, action: Action, beta: Scalar, misfit: Action) -> Scalar:
        precision = beta * self.diagonal
        z = jnp.sqrt(precision) * (action - self.mu)
        inside = norm.logpdf(z) + (jnp.log(precision) - precision * misfit) / 2
        beyond = log_normal_cdf(-jnp.sign(action) * z)
        return jnp.sum(jnp.where(jnp.abs(action) >= 1, beyond, inside))

    def perturb(self, perturbation: Perturbation) -> Self:
        lift, shift, stiffness = _split(perturbation)
        mu = self.peak + (self.mu - self.peak + shift) / stiffness
        peak = jnp.clip(mu, -1, 1)
        step = peak - self.peak
        gain = jnp.sum(self.diagonal * (shift * step - (stiffness - 1) * step**2 / 2))
        return type(self)(self(peak) + lift + gain, mu, self.diagonal * stiffness)


def log_normal_cdf(z: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """log Phi(z), with first and second derivatives that stay finite in float32's far tail."""
    body, tail = jnp.where(z < -7, 0, z), jnp.where(z < -7, z, -7)
    series = jnp.log1p(-(tail**-2) + 3 * tail**-4 - 15 * tail**-6)
    asymptote = norm.logpdf(tail) - jnp.log(-tail) + series
    return jnp.where(z < -7, asymptote, jnp.log(erfc(-body / math.sqrt(2)) / 2))


def _split(perturbation: Perturbation) -> tuple[Scalar, Action, Action]:
    """c, g and 1 + d, the last bent to stay above a tenth."""
    shift, bend = jnp.split(perturbation[1:], 2)
    return perturbation[0], shift, 0.1 + jax.nn.softplus(16 * (0.9 + bend)) / 16


def _transposed_product(matrix: Float[Array, "act act"], vector: Action) -> Action:
    # Mapped over states, this fuses into one loop, where `@` becomes many tiny products.
    return jnp.sum(matrix * vector[:, None], axis=0)
