"""QVIRL as published for a table: a Gaussian over values, and the rewards that it implies.

The family and the loss are the paper's. The coordinates are not: plain steps on the values' mean
and factor stall far from the optimum when gamma is high or the prior's scales differ.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from qvirl.q.gaussian import MAXIMA, clark, log_choice_probabilities
from qvirl.support.compilation import compiled
from qvirl.support.errors import require_choice, require_count, require_positive
from qvirl.support.optimise import minimise
from qvirl.support.progress import Progress, ProgressBar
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

CLARK_ROUNDS = 8


class Gaussian(NamedTuple):
    mean: States
    root: Square


class Move(NamedTuple):
    """A Gaussian in another's whitened coordinates. All zeros is that other itself."""

    shift: States
    raw_factor: Square

    def applied_to(self, start: Gaussian) -> Gaussian:
        factor = jnp.tril(self.raw_factor, -1) + jnp.diag(jnp.exp(jnp.diag(self.raw_factor)))
        return Gaussian(start.mean + start.root @ self.shift, start.root @ factor)


class Belief(NamedTuple):
    values: Gaussian
    reward_mean: States
    reward_covariance: Square


class MaxMean(NamedTuple):
    """Each Gaussian over rewards is implied by one over values, so moves apply to the prior."""

    problem: Problem

    def __call__(self, move: Move) -> Belief:
        problem = self.problem
        rewards = move.applied_to(Gaussian(problem.prior_mean, jnp.diag(problem.prior_scale)))
        actions = problem.mdp.optimal_actions(jax.lax.stop_gradient(rewards.mean))
        both = jnp.linalg.solve(problem.mdp.bellman_matrix(actions), jnp.column_stack(rewards))
        return Belief(
            Gaussian(both[:, 0], both[:, 1:]), rewards.mean, rewards.root @ rewards.root.T
        )


class Clark(NamedTuple):
    """Moves apply to `start`, a Gaussian over values."""

    problem: Problem
    start: Gaussian

    def __call__(self, move: Move) -> Belief:
        values = move.applied_to(self.start)
        means, roots = map(self.problem.mdp.future, values)
        best = jax.vmap(clark)(means, roots @ roots.mT)
        root = values.root - jnp.sum(best.weights[..., None] * roots, axis=1)
        return Belief(
            values, values.mean - best.mean, root @ root.T + jnp.diag(best.extra_variance)
        )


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
    maximum: str = "max_mean",
    steps: int = 2000,
    learning_rate: float = 0.01,
    progress: Progress | None = None,
) -> GaussianRewards:
    """Takes the arguments of `fit_valuewalk`. The fit is deterministic, so `seed` changes nothing.

    `maximum` says how the best action's Q is made Gaussian. `"clark"` starts from the result of
    `"max_mean"`, and takes twice as many steps more. Its family need not hold the prior.
    """
    problem = Problem.pose(transition, states, actions, prior_mean, prior_scale, beta, gamma)
    require_choice("maximum", maximum, MAXIMA)
    require_count(steps=steps)
    require_positive(learning_rate=learning_rate)
    still = Move(jnp.zeros_like(problem.prior_mean), 0 * jnp.diag(problem.prior_mean))
    report = progress or ProgressBar()

    def improve(family: MaxMean | Clark, count: int) -> Belief:
        move = minimise(_loss, still, family, np.zeros(count), learning_rate, "qvirl", report)
        return _belief(family, move)

    belief = improve(MaxMean(problem), steps)
    # Each round whitens afresh, which makes its steps close to natural-gradient ones.
    for _ in range(CLARK_ROUNDS if maximum == "clark" else 0):
        belief = improve(Clark(problem, belief.values), -(-2 * steps // CLARK_ROUNDS))
    return GaussianRewards(
        np.asarray(belief.reward_mean, float), np.asarray(belief.reward_covariance, float)
    )


@compiled
def _belief(family: MaxMean | Clark, move: Move) -> Belief:
    return family(move)


def _loss(move: Move, family: MaxMean | Clark, _: Array) -> Scalar:
    """The KL from the rewards' Gaussian to the prior, less the log-likelihood, for each term."""
    problem, (values, mean, covariance) = family.problem, family(move)
    means, roots = map(problem.mdp.future, values)
    choices = jax.vmap(log_choice_probabilities, (0, 0, None))(
        means, roots @ roots.mT, problem.beta
    )
    whitened = covariance / problem.prior_scale / problem.prior_scale[:, None]
    log_determinant = 2 * jnp.log(jnp.diag(jnp.linalg.cholesky(whitened))).sum()
    kl = (jnp.trace(whitened) - len(mean) - log_determinant) / 2 - problem.log_prior(mean)
    return (kl - jnp.sum(problem.counts * choices)) / (len(mean) + problem.counts.sum())
