"""The published approximations for jointly Gaussian Q-values over one state's discrete actions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm
from jaxtyping import Array, Float, Scalar

Means = Float[Array, " actions"]
Covariance = Float[Array, "actions actions"]

# As a share of their variances: two actions may have one and the same Q.
LEAST_GAP_VARIANCE = 1e-6


class Maximum(NamedTuple):
    """A Gaussian that covaries as `weights @ Q` does, and has `extra_variance` of its own."""

    mean: Scalar
    weights: Means
    extra_variance: Scalar


def max_mean(means: Means, covariance: Covariance) -> Maximum:
    """The Q of the action whose mean is highest."""
    weights = jax.nn.one_hot(means.argmax(), len(means), dtype=means.dtype)
    return Maximum(weights @ means, weights, jnp.zeros((), means.dtype))


def clark(means: Means, covariance: Covariance) -> Maximum:
    """Fold the actions in one by one, with the exact moments of a pair's maximum (Clark, 1961)."""
    one_hot = jnp.eye(len(means), dtype=means.dtype)
    mean, variance, weights = means[0], covariance[0, 0], one_hot[0]
    for i in range(1, len(means)):
        total = variance + covariance[i, i]
        gap_variance = total - 2 * jnp.sum(weights * covariance[i])
        spread = jnp.sqrt(jnp.maximum(gap_variance, LEAST_GAP_VARIANCE * total + 1e-20))
        lead = mean - means[i]
        keep, overlap = norm.cdf(lead / spread), spread * norm.pdf(lead / spread)
        # Moments are taken about the newcomer's mean, so that large means do not cancel.
        gain = lead * keep + overlap
        variance = keep * variance + (1 - keep) * covariance[i, i] + (lead - gain) * gain
        mean, weights = means[i] + gain, keep * weights + (1 - keep) * one_hot[i]
    explained = jnp.sum(weights * covariance * weights[:, None])
    return Maximum(mean, weights, jnp.maximum(variance - explained, 0))


MAXIMA = {"clark": clark, "max_mean": max_mean}


def log_choice_probabilities(means: Means, covariance: Covariance, beta: Scalar | float) -> Means:
    """log E softmax(beta Q), in the mean-field form of Lu, Ie and Sha. It is not normalised."""
    variances = jnp.diag(covariance)
    gap_variances = jnp.maximum(variances + variances[:, None] - 2 * covariance, 0)
    damping = jnp.sqrt(1 + 3 * beta**2 * gap_variances / jnp.pi**2)
    return -jax.nn.logsumexp(beta * (means - means[:, None]) / damping, axis=1)
