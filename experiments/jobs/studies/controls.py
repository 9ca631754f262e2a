"""Two wrong answers for a gridworld, which show what the right ones are worth."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Scalar

from qvirl.inference.target import Position
from qvirl.support.progress import Progress
from qvirl.support.randomness import numpy_generator
from qvirl.tabular import GaussianRewards, SampledRewards
from qvirl.tabular.problem import Problem
from qvirl.tabular.valuewalk import NUTS, ValueWalk, first_guess
from qvirl.tabular.walk import run_walk


class _Uncorrected(ValueWalk):
    def correction(self, position: Position) -> Scalar:
        return jnp.zeros((), position.dtype)


def fit_without_determinant(seed: int, progress: Progress, **known: Any) -> SampledRewards:
    """Sampling in value space as if values and rewards had the same volume."""
    start_key, walk_key = jax.random.split(jax.random.key(seed))
    walk, starts = first_guess(Problem.pose(**known), NUTS.chains, numpy_generator(start_key))
    free = {name: 0 * getattr(walk.stand_in, name) for name in ("loop_costs", "pair_costs")}
    biased = _Uncorrected(walk.problem, walk.centre, walk.scale, replace(walk.stand_in, **free))
    return run_walk(biased, starts, replace(NUTS, draws=500), walk_key, None, progress)


def ignore_demonstrations(seed: int, progress: Progress, **known: Any) -> GaussianRewards:
    problem = Problem.pose(**known)
    mean, scale = np.asarray([problem.prior_mean, problem.prior_scale], float)
    return GaussianRewards(mean, np.diag(scale**2))
