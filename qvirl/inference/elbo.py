"""Ascent of the evidence lower bound over Gaussians, from a Laplace start.

The start's coordinates whiten the problem, so plain gradient steps are natural-gradient steps.
"""

from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.inference.laplace import fit_laplace
from qvirl.posterior.weights import GaussianWeights, WeightPosterior
from qvirl.q.density import Density, WeightPrior
from qvirl.q.linear_q import Weights
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.support.errors import require_choice, require_count, require_positive
from qvirl.support.optimise import minimise
from qvirl.support.progress import Progress
from qvirl.support.randomness import numpy_generator

# Under `max_mean` the start is nearly optimal already.
DEFAULT_STEPS = {"moments": 500, "max_mean": 60}
# The noise of `moments` grows with the factor's errors, so longer steps run away.
DEFAULT_RATES = {"moments": 0.005, "max_mean": 0.05}
SCORING_BATCHES = 12
REWARD_PAIRS = 256
# The mean's gradient is far less noisy than the factor's, so it takes longer steps.
MEAN_RATE_FACTOR = 9.0
CLIPPED = optax.clip_by_global_norm(30.0)


@dataclass(frozen=True)
class Elbo:
    """Settings. `steps` and the rate suit `state_value` by default. 0 steps is Laplace's answer.

    `state_value` says how a draw of Q values a successor. Under `moments` it takes its own
    maximum, so uncertainty about the best action raises V. Under `max_mean` it is read at the
    action that is best for the mean of Q.
    """

    state_value: str = "max_mean"
    steps: int | None = None
    pairs: int = 4
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        require_choice("state_value", self.state_value, DEFAULT_STEPS)
        require_count(0, steps=self.steps)
        require_count(pairs=self.pairs)
        require_positive(learning_rate=self.learning_rate)


class Correction(NamedTuple):
    """A Gaussian in the start's whitened coordinates. All zeros is the start itself."""

    mean: Weights
    raw_factor: Float[Array, "weights weights"]

    @property
    def factor(self) -> Float[Array, "weights weights"]:
        return jnp.tril(self.raw_factor, -1) + jnp.diag(jnp.exp(jnp.diag(self.raw_factor)))


class Objective(eqx.Module):
    density: Density
    start_mean: Weights
    start_scale: Float[Array, "weights weights"]
    state_value: str = eqx.field(static=True)

    def __call__(self, correction: Correction, noise: Float[Array, "pairs weights"]) -> Scalar:
        """An estimate of the ELBO, less the start's log determinant and a constant."""
        noise = jnp.vstack([noise, -noise])
        factor = correction.factor
        whitened = correction.mean + noise @ factor.T
        draws = self.start_mean + whitened @ self.start_scale.T

        next_actions = None
        if self.state_value == "max_mean":
            mean = jax.lax.stop_gradient(self.start_mean + self.start_scale @ correction.mean)
            next_actions = self.density.prior.next_peaks(mean)
        log_p = jax.vmap(lambda weights: self.density(weights, next_actions))(draws)

        # With q's own parameters held fixed in log q, the gradient has no noise once q is exact.
        fixed_factor = jax.lax.stop_gradient(factor)
        # Only the gradient comes from the solve, whose value an ill-conditioned factor would spoil.
        motion = whitened - jax.lax.stop_gradient(whitened)
        recovered = noise.T + solve_triangular(fixed_factor, motion.T, lower=True)
        log_q = -jnp.sum(recovered**2, axis=0) / 2 - jnp.log(jnp.diag(fixed_factor)).sum()
        return jnp.mean(log_p - log_q)


def fit_gaussian(
    density: Density, settings: Elbo, key: PRNGKeyArray, progress: Progress
) -> WeightPosterior:
    rng = numpy_generator(key)
    start = fit_laplace(density, progress)
    if settings.state_value == "moments":
        density = density.with_volume_near(start.mean[None])
    gaussian, gain = maximise_elbo(density, start, settings, rng, progress)
    averaged = gain > 0 and settings.state_value == "moments"
    rewards = whitened_rewards(density.prior, gaussian, rng, sampled=averaged)
    return WeightPosterior(gaussian, gaussian.mean, rewards, {"elbo_gain": gain})


def maximise_elbo(
    density: Density,
    start: GaussianWeights,
    settings: Elbo,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[GaussianWeights, float]:
    """The better of the start and the ascent's end, and the nats that it gains over the start."""
    steps = DEFAULT_STEPS[settings.state_value] if settings.steps is None else settings.steps
    if steps == 0:
        return start, 0.0
    size = len(start.mean)
    mean, scale = to_device(start.mean), to_device(start.scale)
    objective = Objective(density, mean, scale, settings.state_value)
    unchanged = Correction(jnp.zeros_like(mean), jnp.zeros_like(scale))
    noise = rng.standard_normal((steps, settings.pairs, size), np.float32)
    correction = minimise(
        _loss,
        unchanged,
        objective,
        noise,
        settings.learning_rate or DEFAULT_RATES[settings.state_value],
        "elbo",
        progress,
        CLIPPED,
        Correction._make((MEAN_RATE_FACTOR, 1.0)),
    )

    fresh = to_device(rng.standard_normal((SCORING_BATCHES, settings.pairs, size)))
    gain = float(_score(objective, correction, fresh) - _score(objective, unchanged, fresh))
    if not gain > 0:
        return start, 0.0
    shift, factor = np.asarray(correction.mean), np.asarray(correction.factor)
    return GaussianWeights(start.mean + start.scale @ shift, start.scale @ factor), gain


def whitened_rewards(
    prior: WeightPrior, gaussian: GaussianWeights, rng: np.random.Generator, sampled: bool
) -> Float[np.ndarray, " m"]:
    """u, averaged over draws or taken at the mean.

    The two are the same under `max_mean`, where the rewards are linear in the weights.
    """
    draws = gaussian.mean[None]
    if sampled:
        draws = gaussian.sample(rng, REWARD_PAIRS)
        draws = np.vstack([draws, 2 * gaussian.mean - draws])
    return np.asarray(_whitened(prior, to_device(draws)), np.float64).mean(0)


@compiled
def _whitened(prior: WeightPrior, draws: Float[Array, "n weights"]) -> Float[Array, "n m"]:
    return jax.vmap(lambda weights: prior.whitened(weights))(draws)


def _loss(
    correction: Correction, objective: Objective, noise: Float[Array, "pairs weights"]
) -> Scalar:
    return -objective(correction, noise)


@compiled
def _score(
    objective: Objective, correction: Correction, noise: Float[Array, "batches pairs weights"]
) -> Scalar:
    return jax.lax.map(lambda batch: objective(correction, batch), noise).mean()
