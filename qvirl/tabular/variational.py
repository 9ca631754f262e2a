"""QVIRL as published for a table: a Gaussian over values, and the rewards that it implies."""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from qvirl.errors import require_choice, require_count, require_positive
from qvirl.gaussian_q import MAXIMA, Maximum, log_choice_probabilities
from qvirl.optimise import minimise
from qvirl.progress import Progress, ProgressBar
from qvirl.tabular.mdp import States
from qvirl.tabular.posteriors import GaussianRewards
from qvirl.tabular.problem import (
    BETA,
    GAMMA,
    PRIOR_MEAN,
    PRIOR_SCALE,
    ByState,
    Dynamics,
    Indices,
    Problem,
)

Square = Float[Array, "states states"]


class Parameters(NamedTuple):
    """The values' mean and Cholesky factor, relative to a start and in prior sds."""

    shift: States
    raw_factor: Square


class Objective(NamedTuple):
    problem: Problem
    start: States
    maximum: Callable[[Array, Array], Maximum]

    def implied(self, parameters: Parameters) -> tuple[States, Square, Scalar]:
        """The rewards' mean and covariance, and the demonstrations' log-likelihood."""
        problem, (shift, raw) = self.problem, parameters
        unit = problem.prior_scale.max()
        mean = self.start + unit * shift
        root = unit * (jnp.tril(raw, -1) + jnp.diag(jnp.exp(jnp.diag(raw))))
        means, roots = problem.mdp.future(mean), problem.mdp.future(root)
        covariances = roots @ roots.mT
        best = jax.vmap(self.maximum)(means, covariances)
        reward_root = root - jnp.sum(best.weights[..., None] * roots, axis=1)
        choices = jax.vmap(log_choice_probabilities, (0, 0, None))(means, covariances, problem.beta)
        covariance = reward_root @ reward_root.T + jnp.diag(best.extra_variance)
        return mean - best.mean, covariance, jnp.sum(problem.counts * choices)


def fit_qvirl(
    transition: Dynamics,
    states: Indices,
    actions: Indices,
    prior_mean: ByState = PRIOR_MEAN,
    prior_scale: ByState = PRIOR_SCALE,
    beta: float = BETA,
    gamma: float = GAMMA,
    seed: int = 0,
    *,
    maximum: str = "clark",
    steps: int = 5000,
    learning_rate: float = 0.05,
    progress: Progress | None = None,
) -> GaussianRewards:
    """Takes the arguments of `fit_valuewalk`. The fit is deterministic, so `seed` changes nothing.

    `maximum` is `"clark"` or `"max_mean"`: how the best action's Q is made Gaussian.
    """
    problem = Problem.pose(transition, states, actions, prior_mean, prior_scale, beta, gamma)
    require_choice("maximum", maximum, MAXIMA)
    require_count(steps=steps)
    require_positive(learning_rate=learning_rate)
    objective = Objective(problem, problem.mdp.optimal_values(problem.prior_mean), MAXIMA[maximum])
    relative = problem.prior_scale / problem.prior_scale.max()
    start = Parameters(jnp.zeros_like(relative), jnp.diag(jnp.log(relative)))
    fitted = minimise(
        _loss, start, objective, np.zeros(steps), learning_rate, "qvirl", progress or ProgressBar()
    )
    mean, covariance, _ = _implied(objective, fitted)
    return GaussianRewards(np.asarray(mean, float), np.asarray(covariance, float))


_implied = eqx.filter_jit(Objective.implied)


def _loss(parameters: Parameters, objective: Objective, _: Array) -> Scalar:
    mean, covariance, log_likelihood = objective.implied(parameters)
    problem, scale = objective.problem, objective.problem.prior_scale
    whitened = covariance / scale / scale[:, None]
    spread = (
        jnp.trace(whitened) - len(mean) - 2 * jnp.log(jnp.diag(jnp.linalg.cholesky(whitened))).sum()
    )
    kl = spread / 2 - problem.log_prior(mean)
    return (kl - log_likelihood) / (len(mean) + problem.counts.sum())
