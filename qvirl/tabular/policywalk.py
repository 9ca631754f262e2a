"""PolicyWalk: sampling in reward space, planning at every step. It is the exact reference."""

from pathlib import Path

import jax
import jax.numpy as jnp
from jaxtyping import Scalar

from qvirl.inference.mixing import Nuts
from qvirl.inference.target import Position
from qvirl.support.progress import Progress
from qvirl.support.randomness import numpy_generator
from qvirl.tabular.mdp import States
from qvirl.tabular.posteriors import SampledRewards
from qvirl.tabular.problem import (
    BETA,
    GAMMA,
    PRIOR_MEAN,
    PRIOR_SCALE,
    ByState,
    Dynamics,
    Indices,
    Problem,
    key_from,
)
from qvirl.tabular.walk import Walk, run_walk

NUTS = Nuts(warmup=100, draws=500, max_draws=10_000, target_acceptance=0.7, max_tree_depth=6)


class RewardWalk(Walk):
    def guide(self, position: Position) -> Scalar:
        problem, rewards = self.problem, self.point(position)
        future = problem.mdp.future(problem.mdp.optimal_values(rewards))
        return problem.log_prior(rewards) + problem.log_likelihood(future)

    def monitored(self, position: Position) -> States:
        return self.point(position)


def fit_policywalk(
    transition: Dynamics,
    states: Indices,
    actions: Indices,
    prior_mean: ByState = PRIOR_MEAN,
    prior_scale: ByState = PRIOR_SCALE,
    beta: float = BETA,
    gamma: float = GAMMA,
    seed: int = 0,
    *,
    nuts: Nuts = NUTS,
    checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> SampledRewards:
    """Takes the arguments of `fit_valuewalk`, and samples the same posterior more slowly."""
    problem = Problem.pose(transition, states, actions, prior_mean, prior_scale, beta, gamma)
    start_key, walk_key = jax.random.split(key_from(seed))
    walk = RewardWalk(problem, problem.prior_mean, jnp.diag(problem.prior_scale))
    noise = numpy_generator(start_key).standard_normal((nuts.chains, len(problem.counts)))
    return run_walk(walk, walk.points(noise), nuts, walk_key, checkpoint, progress)
