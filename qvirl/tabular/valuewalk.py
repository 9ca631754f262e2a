"""ValueWalk: sampling in value space, where no step needs planning.

Rewards are a piecewise linear function of values, so the density has a Jacobian,
det(I - gamma T_greedy), which jumps wherever a greedy action changes. Trajectories follow a smooth
stand-in for it, and each is then accepted or rejected against the true one. The chain is exact
however poor the stand-in is; a good one makes it fast.
"""

import functools
from pathlib import Path
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Scalar

from qvirl.inference.mixing import Nuts
from qvirl.inference.target import Position
from qvirl.support.arrays import largest, to_device
from qvirl.support.compilation import compiled
from qvirl.support.progress import Progress
from qvirl.support.randomness import numpy_generator
from qvirl.tabular.mdp import MDP, States, Table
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
from qvirl.tabular.walk import Walk, run_walk, value_information

# The chains step together, so a shallow tree keeps them from waiting for the longest.
NUTS = Nuts(
    chains=8, warmup=100, draws=1500, max_draws=20_000, target_acceptance=0.7, max_tree_depth=6
)
PRIOR_DRAWS_PER_STATE = 8
# In prior sds. The stand-in errs in each state that is within this of changing its action.
TEMPERATURE = 0.06
# Cycles that take less than this from the log determinant are left to the acceptance test.
SMALLEST_CYCLE = 0.25


class SmoothDeterminant(eqx.Module):
    """log det(I - gamma T), as the expected cost of a softmax policy's loops and 2-cycles."""

    temperature: Scalar
    log_copies: Table
    loop_costs: Table
    pairs: Int[Array, "2 pairs"]
    pair_costs: Float[Array, "pairs actions actions"]

    @classmethod
    def of(cls, problem: Problem, policies: Int[np.ndarray, "n states"]) -> Self:
        """Only the cycles that some of the `policies` have are counted, as each costs time."""
        flow = float(problem.mdp.gamma) * np.asarray(problem.mdp.transition, float)
        loops = np.einsum("sas->sa", flow)
        onward = flow / (1 - loops[..., None])
        followed = (onward[np.arange(len(flow)), actions] for actions in policies)
        strongest = functools.reduce(np.maximum, (moves * moves.T for moves in followed))
        first, second = np.nonzero(np.triu(strongest, 1) > SMALLEST_CYCLE)
        there_and_back = onward[first, :, second][:, :, None] * onward[second, :, first][:, None]
        # Actions with one and the same effect would otherwise share more than one action's weight.
        copies = (flow[:, :, None] == flow[:, None]).all(3).sum(2)
        temperature = TEMPERATURE * np.median(problem.prior_scale) * min(64 / len(flow), 1)
        return cls(
            to_device(temperature),
            to_device(np.log(copies)),
            to_device(np.log1p(-loops)),
            jnp.asarray([first, second], jnp.int32),
            to_device(np.log1p(-there_and_back)),
        )

    def __call__(self, future: Table) -> Scalar:
        policy = jax.nn.softmax(future / self.temperature - self.log_copies)
        first, second = policy[self.pairs]
        pairs = first[:, :, None] * self.pair_costs * second[:, None]
        return jnp.sum(policy * self.loop_costs) + jnp.sum(pairs)


class ValueWalk(Walk):
    stand_in: SmoothDeterminant

    def guide(self, position: Position) -> Scalar:
        problem, values = self.problem, self.point(position)
        future = problem.mdp.future(values)
        rewards = values - largest(future)
        return problem.log_prior(rewards) + problem.log_likelihood(future) + self.stand_in(future)

    def correction(self, position: Position) -> Scalar:
        mdp = self.problem.mdp
        future = mdp.future(self.point(position))
        return jnp.linalg.slogdet(mdp.bellman_matrix(future.argmax(1)))[1] - self.stand_in(future)

    def monitored(self, position: Position) -> States:
        return self.problem.mdp.implied_rewards(self.point(position))


def fit_valuewalk(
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
    """Draw from the exact posterior over state rewards.

    Args:
        transition: `[s, a, s']` probabilities. A row of zeros ends the episode.
        states: The states in which the expert acted.
        actions: What the expert did there, with probability proportional to exp(beta Q).
        prior_mean: The independent normal prior's mean, for all states or for each.
        prior_scale: Its standard deviation, likewise.
        beta: The expert's rationality.
        gamma: The discount.
        seed: Decides every random choice.
        nuts: The chains, the mixing that they must reach, and their budget.
        checkpoint: A folder in which to keep the chains. The same call again resumes them.
        progress: Told of each phase's progress. By default, a bar on a terminal.

    Raises:
        MixingError: If the chains have not mixed when the budget is spent.
    """
    problem = Problem.pose(transition, states, actions, prior_mean, prior_scale, beta, gamma)
    start_key, walk_key = jax.random.split(key_from(seed))
    walk, starts = first_guess(problem, nuts.chains, numpy_generator(start_key))
    return run_walk(walk, starts, nuts, walk_key, checkpoint, progress)


def first_guess(
    problem: Problem, chains: int, rng: np.random.Generator
) -> tuple[ValueWalk, Float[np.ndarray, "chains states"]]:
    """Coordinates for the pilot, and a start for each chain, from draws of the prior."""
    size = len(problem.counts)
    shape = max(PRIOR_DRAWS_PER_STATE * size, 100, chains), size
    rewards = rng.normal(problem.prior_mean, problem.prior_scale, shape)
    planned, policies = jax.device_get(_plan(problem.mdp, to_device(rewards)))
    values = planned.astype(float)
    precision = np.linalg.inv(np.atleast_2d(np.cov(values.T))) + value_information(problem)
    root = np.linalg.cholesky(np.linalg.inv(precision))
    walk = ValueWalk(
        problem, to_device(values.mean(0)), to_device(root), SmoothDeterminant.of(problem, policies)
    )
    return walk, values[:chains]


@compiled
def _plan(
    mdp: MDP, rewards: Float[Array, "n states"]
) -> tuple[Float[Array, "n states"], Int[Array, "n states"]]:
    values = jax.lax.map(mdp.optimal_values, rewards)
    return values, mdp.future(values.T).argmax(1).T
