"""The first stage of a fit: the networks' mode, which fixes the features."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Scalar

from qvirl.model.evaluation_set import FactorisedPrior
from qvirl.model.problem import Problem
from qvirl.model.q_network import QNetwork
from qvirl.model.quadratic import action_values, implied_reward, log_likelihoods
from qvirl.optimise import minimise
from qvirl.progress import Progress

BATCH_SIZE = 256


class Hyperparameters(NamedTuple):
    """What the log density needs besides the data, in model units."""

    beta: Scalar
    misfit: Float[Array, " act"]
    policy_precision: Scalar
    value_precision: Scalar
    least_nugget: Scalar


class Mode(eqx.Module):
    """The networks, and the nugget, which grows to absorb what they cannot explain."""

    network: QNetwork
    log_extra_nugget: Scalar

    def nugget(self, hyperparameters: Hyperparameters) -> Scalar:
        # The factor lets Adam's small steps cross orders of magnitude.
        return hyperparameters.least_nugget + jnp.exp(4 * self.log_extra_nugget)


class _Data(NamedTuple):
    demo_states: Float[Array, "n obs"]
    demo_actions: Float[Array, "n act"]
    states: Float[Array, "m obs"]
    actions: Float[Array, "m act"]
    next_states: Float[Array, "m obs"]
    discounts: Float[Array, " m"]
    prior: FactorisedPrior
    hyperparameters: Hyperparameters


def fit_mode(
    problem: Problem,
    network: QNetwork,
    hyperparameters: Hyperparameters,
    steps: int,
    learning_rate: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Mode:
    demos, others = problem.demos, problem.evaluation_set
    data = _Data._make(
        (
            *(demos.observations, demos.actions),
            *(others.observations, others.actions, others.next_observations, problem.discounts),
            *(problem.factorised_prior, hyperparameters),
        )
    )
    data = jax.tree.map(lambda array: jnp.asarray(array, jnp.float32), data)
    if len(demos) <= BATCH_SIZE:
        batches = np.tile(np.arange(len(demos)), (steps, 1))
    else:
        batches = rng.integers(len(demos), size=(steps, BATCH_SIZE))
    start = Mode(network, jnp.float32(-0.5))
    return minimise(_loss, start, data, batches, learning_rate, "mode", progress)


def _loss(mode: Mode, data: _Data, rows: Int[Array, " batch"]) -> Scalar:
    """-log p, for each transition."""
    network, hyper = mode.network, data.hyperparameters
    demo_qs = network(data.demo_states[rows])
    batch_terms = log_likelihoods(demo_qs, data.demo_actions[rows], hyper.beta, hyper.misfit)
    q_values = action_values(network(data.states), data.actions)
    rewards = implied_reward(q_values, network(data.next_states).value, data.discounts)
    policy_weights = network.policy.network.squared_weights() + jnp.sum(network.curvature_weights**2)
    log_density = (
        batch_terms.sum() * len(data.demo_states) / max(len(rows), 1)
        + data.prior.log_density(rewards, mode.nugget(hyper))
        - hyper.policy_precision * policy_weights / 2
        - hyper.value_precision * network.value.network.squared_weights() / 2
    )
    return -log_density / max(len(data.demo_states) + len(data.states), 1)
