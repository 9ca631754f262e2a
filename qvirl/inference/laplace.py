"""The Gaussian at the density's mode, with Gauss-Newton curvature."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Scalar
from scipy import linalg

from qvirl.posterior.weights import GaussianWeights
from qvirl.q.density import Density
from qvirl.q.linear_q import Weights
from qvirl.support.compilation import compiled
from qvirl.support.errors import require_finite
from qvirl.support.progress import Progress

MAX_STEPS = 20
# Stop when a full step would gain fewer nats than this.
TOLERANCE = 0.005
# The curvature is the costly part, and is kept until the weights move by this many sds.
CURVATURE_REACH = 2.0


def fit_laplace(density: Density, progress: Progress) -> GaussianWeights:
    weights = jnp.zeros_like(density.prior.weight_mean)
    value, gradient = _value_and_gradient(density, weights)
    require_finite({"the log density": float(value)}, "laplace", 0)
    distance_since_curvature = np.inf
    for step in range(1, MAX_STEPS + 1):
        if distance_since_curvature > CURVATURE_REACH:
            scale, distance_since_curvature = _covariance_root(density, weights), 0.0
        whitened_step = scale.T @ np.asarray(gradient, np.float64)
        if whitened_step @ whitened_step / 2 < TOLERANCE:
            break
        for length in 0.5 ** np.arange(12):
            trial = weights + (length * scale @ whitened_step).astype(np.float32)
            trial_value, trial_gradient = _value_and_gradient(density, trial)
            if trial_value > value:
                break
        else:
            break
        weights, value, gradient = trial, trial_value, trial_gradient
        distance_since_curvature += length * np.linalg.norm(whitened_step)
        if step < MAX_STEPS:
            progress("laplace", step, MAX_STEPS, {"log_density": float(value)})
    progress("laplace", MAX_STEPS, MAX_STEPS, {"log_density": float(value)})
    return GaussianWeights(np.asarray(weights, np.float64), scale)


def _covariance_root(density: Density, weights: Weights) -> Float[np.ndarray, "weights weights"]:
    """A triangular S with S S' = precision^-1."""
    precision = density.precision(weights)
    return linalg.solve_triangular(linalg.cholesky(precision), np.eye(len(precision)))


@compiled
def _value_and_gradient(density: Density, weights: Weights) -> tuple[Scalar, Weights]:
    return jax.value_and_grad(density)(weights)
