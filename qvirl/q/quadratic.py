"""Q(s, .) at one state, quadratic in the action, in three forms. Callers map over states.

Actions are in model units, where a bounded action lies in [-1, 1].
"""

import math
from abc import abstractmethod
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erfc
from jax.scipy.stats import norm
from jaxtyping import Array, Float, Int, Scalar

from qvirl.q.family import Action, Perturbation, QFamily

# A perturbation's change in the curvature: the `d` of `QuadraticQ`.
Stiffening = Float[Array, " entries"]

SWEEPS = 3


class QuadraticQ(QFamily):
    """A perturbation [c, g, d] gives Q + c + g' P (a - peak) - x' D x / 2.

    Here x = L' (a - peak) is the whitened action, and P = L L'. `d` holds the diagonal of the
    symmetric D and then, if P is full and `d` is long enough, the entries below it.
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

    def greedy(self, perturbation: Perturbation, low: Action, high: Action) -> Action:
        """By coordinate ascent. A solved Q need not be concave, so P is not kept positive."""

        def q(action: Action) -> Scalar:
            zero = 0 * perturbation
            return jnp.add(*jax.jvp(lambda p: self.perturb(p)(action), (zero,), (perturbation,)))

        slope, hessian = jax.grad(q)(0 * low), jax.hessian(q)(0 * low)

        def improve(turn: Int[Array, ""], action: Action) -> Action:
            j = turn % len(action)
            # Along entry j, Q is linear * a + square * a^2 / 2.
            square, linear = hessian[j, j], slope[j] + jnp.sum(hessian[j] * action.at[j].set(0))
            end = jnp.where(linear + square * (low[j] + high[j]) / 2 > 0, high[j], low[j])
            best = jnp.where(square < 0, -linear / square, end)
            return action.at[j].set(best.clip(low[j], high[j]))

        start = super().greedy(perturbation, low, high)
        return jax.lax.fori_loop(0, SWEEPS * len(low), improve, start)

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
        return _transposed_product(_invert_lower(self.factor), self.whitened_mu)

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
        offset, shift, stiffening = _split(perturbation, len(self.whitened_mu))
        root, tilt = _complete_square(stiffening, _transposed_product(self.factor, shift))
        factor = jnp.sum(self.factor[:, :, None] * root, axis=1)
        whitened_mu = _transposed_product(root, self.whitened_mu) + tilt
        return type(self)(self.value + offset + jnp.sum(tilt**2) / 2, factor, whitened_mu)


class TruncatedQ(FullQ):
    """The expert is Boltzmann over the box: a truncated Gaussian, which never acts at a bound.

    Each entry is truncated given the later ones, so the density is normalised for any P. That, and
    the peak as the clipped mu, are exact for a diagonal P. `value` ignores the box.
    """

    @property
    def peak(self) -> Action:
        return jnp.clip(self.location, -1, 1)

    def log_likelihood(self, action: Action, beta: Scalar, misfit: Action) -> Scalar:
        sharpness = jnp.sqrt(beta) * jnp.diag(self.factor)
        centre = action - self.whiten(action) / jnp.diag(self.factor)
        distance = jnp.where(centre < 0, -centre, centre)
        near, far = (log_normal_cdf((edge - distance) * sharpness) for edge in (1, -1))
        log_mass = near + jnp.log1p(-jnp.exp(far - near))
        return super().log_likelihood(action, beta, misfit) - log_mass.sum()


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

    def log_likelihood(self, action: Action, beta: Scalar, misfit: Action) -> Scalar:
        precision = beta * self.diagonal
        z = jnp.sqrt(precision) * (action - self.mu)
        inside = norm.logpdf(z) + (jnp.log(precision) - precision * misfit) / 2
        beyond = log_normal_cdf(-jnp.sign(action) * z)
        return jnp.sum(jnp.where(jnp.abs(action) >= 1, beyond, inside))

    def perturb(self, perturbation: Perturbation) -> Self:
        offset, shift, stiffening = _split(perturbation, len(self.mu))
        stiffness = _kept_positive(1 + stiffening)
        mu = self.peak + (self.mu - self.peak + shift) / stiffness
        peak = jnp.clip(mu, -1, 1)
        step = peak - self.peak
        gain = jnp.sum(self.diagonal * (shift * step - (stiffness - 1) * step**2 / 2))
        return type(self)(self(peak) + offset + gain, mu, self.diagonal * stiffness)


def log_normal_cdf(z: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """log Phi(z), with first and second derivatives that stay finite in float32's far tail."""
    body, tail = jnp.where(z < -7, 0, z), jnp.where(z < -7, z, -7)
    series = jnp.log1p(-(tail**-2) + 3 * tail**-4 - 15 * tail**-6)
    asymptote = norm.logpdf(tail) - jnp.log(-tail) + series
    return jnp.where(z < -7, asymptote, jnp.log(erfc(-body / math.sqrt(2)) / 2))


def _split(perturbation: Perturbation, size: int) -> tuple[Scalar, Action, Stiffening]:
    return perturbation[0], perturbation[1 : 1 + size], perturbation[1 + size :]


def _kept_positive(stiffness: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Unchanged above about a third, and never below a tenth."""
    return 0.1 + jax.nn.softplus(16 * (stiffness - 0.1)) / 16


def _complete_square(
    stiffening: Stiffening, tilt: Action
) -> tuple[Float[Array, "act act"], Action]:
    """The lower triangular C with C C' = I + D, its pivots kept positive, and C^-1 tilt."""
    size = len(tilt)
    if len(stiffening) == size:
        diagonal = jnp.sqrt(_kept_positive(1 + stiffening))
        return jnp.diag(diagonal), tilt / diagonal
    below = np.tril_indices(size, -1)
    lower = jnp.zeros((size, size), stiffening.dtype).at[below].set(stiffening[size:])
    rest, columns, solved = jnp.diag(1 + stiffening[:size]) + lower, [], []
    for j, unit in enumerate(np.eye(size, dtype=np.float32)):
        pivot = jnp.sqrt(_kept_positive(rest[j, j]))
        columns.append(pivot * unit + rest[:, j] * (np.arange(size) > j) / pivot)
        solved.append(tilt[j] / pivot)
        rest, tilt = rest - jnp.outer(columns[-1], columns[-1]), tilt - columns[-1] * solved[-1]
    return jnp.stack(columns, axis=1), jnp.stack(solved)


def _invert_lower(factor: Float[Array, "act act"]) -> Float[Array, "act act"]:
    # Mapped over states, a library call would be made once for each tiny matrix.
    inverse = jnp.zeros_like(factor)
    for i, unit in enumerate(np.eye(len(factor), dtype=np.float32)):
        row = (unit - _transposed_product(inverse, factor[i])) / factor[i, i]
        inverse += unit[:, None] * row
    return inverse


def _transposed_product(matrix: Float[Array, "act act"], vector: Action) -> Action:
    # Mapped over states, this fuses into one loop, where `@` becomes many tiny products.
    return jnp.sum(matrix * vector[:, None], axis=0)
