"""AVRIL in the form that the QVIRL paper compares with: both reward terms cover every state."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm
from jaxtyping import Array, Scalar

from qvirl.support.arrays import largest
from qvirl.support.errors import InputError, require_count, require_positive
from qvirl.support.optimise import minimise
from qvirl.support.progress import Progress, ProgressBar
from qvirl.tabular.mdp import States, Table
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


class Parameters(NamedTuple):
    """A point estimate of Q, and a Gaussian over each reward, relative to the prior's."""

    q_shift: Table
    mean_shift: States
    log_sd_ratio: States

    def rewards(self, problem: Problem) -> tuple[States, States]:
        scale = problem.prior_scale
        return problem.prior_mean + scale * self.mean_shift, scale * jnp.exp(self.log_sd_ratio)


def fit_avril(
    transition: Dynamics,
    states: Indices,
    actions: Indices,
    prior_mean: ByState = PRIOR_MEAN,
    prior_scale: ByState = PRIOR_SCALE,
    beta: float = BETA,
    gamma: float = GAMMA,
    seed: int = 0,
    *,
    constraint: float,
    steps: int = 10_000,
    learning_rate: float = 0.01,
    progress: Progress | None = None,
) -> GaussianRewards:
    """Takes the arguments of `fit_valuewalk`. The fit is deterministic, so `seed` changes nothing.

    `constraint` is AVRIL's lambda, which ties the rewards to Q. Where the two agree, it sets the
    variance to `1 - constraint * actions` times the prior's, whatever the demonstrations are.
    """
    problem = Problem.pose(transition, states, actions, prior_mean, prior_scale, beta, gamma)
    require_count(steps=steps)
    require_positive(constraint=constraint, learning_rate=learning_rate)
    if constraint * (count := problem.counts.shape[1]) >= 1:
        raise InputError(
            f"constraint must be below 1/{count}, where the variance collapses to zero"
        )
    values = problem.mdp.optimal_values(problem.prior_mean)
    data = (
        problem,
        problem.prior_mean[:, None] + problem.mdp.future(values),
        jnp.float32(constraint),
    )
    start = Parameters(*map(jnp.zeros_like, (problem.counts, values, values)))
    fitted = minimise(
        _loss, start, data, np.zeros(steps), learning_rate, "avril", progress or ProgressBar()
    )
    mean, sd = np.asarray(fitted.rewards(problem), float)
    return GaussianRewards(mean, np.diag(sd**2))


def _loss(parameters: Parameters, data: tuple[Problem, Table, Scalar], _: Array) -> Scalar:
    problem, start, constraint = data
    q_values = start + problem.prior_scale.max() * parameters.q_shift
    implied = q_values - problem.mdp.future(largest(q_values))
    mean, sd = parameters.rewards(problem)
    log_ratio = parameters.log_sd_ratio
    kl = jnp.sum(jnp.expm1(2 * log_ratio) / 2 - log_ratio) - problem.log_prior(mean)
    agreement = norm.logpdf(implied, mean[:, None], sd[:, None]).sum()
    total = kl - problem.log_likelihood(q_values) - constraint * agreement
    return total / (len(mean) + problem.counts.sum())
