"""The first stage of a fit: the networks' mode, which fixes the features."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Scalar

from qvirl.data.examples import Examples
from qvirl.q.evaluation_set import EvaluationSet
from qvirl.q.family import action_values, implied_reward, log_likelihoods
from qvirl.q.problem import Problem
from qvirl.q.q_network import AnyQNetwork
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.support.optimise import minimise
from qvirl.support.progress import Progress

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

    network: AnyQNetwork
    log_extra_nugget: Scalar

    def nugget(self, hyperparameters: Hyperparameters) -> Scalar:
        # The factor lets Adam's small steps cross orders of magnitude.
        return hyperparameters.least_nugget + jnp.exp(4 * self.log_extra_nugget)


class _Data(NamedTuple):
    demos: Examples
    demo_count: Scalar
    stacked_sets: EvaluationSet
    hyperparameters: Hyperparameters


def fit_mode(
    problem: Problem,
    network: AnyQNetwork,
    hyperparameters: Hyperparameters,
    policy_rate_factor: float,
    steps: int,
    learning_rate: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Mode:
    demos, sets = problem.demos, problem.evaluation_sets
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays, dtype=np.float32), *sets)
    data = jax.device_put(
        _Data._make((demos.on_device(), np.float32(len(demos)), stacked, hyperparameters))
    )
    if len(demos) <= BATCH_SIZE:
        rows = np.tile(np.arange(len(demos)), (steps, 1))
    else:
        rows = rng.integers(len(demos), size=(steps, BATCH_SIZE))
    batches = np.column_stack([np.arange(steps) % len(sets), rows])
    start = Mode(
        _with_prior_values(network, sets[0], float(hyperparameters.value_precision)),
        jnp.float32(-0.5),
    )
    ones = jax.tree.map(lambda _: 1.0, start)
    factors = eqx.tree_at(
        lambda mode: jax.tree.leaves(mode.network.policy),
        ones,
        replace_fn=lambda _: policy_rate_factor,
    )
    return minimise(
        _loss, start, data, batches, learning_rate, "mode", progress, rate_factors=factors
    )


def _with_prior_values(network: AnyQNetwork, chosen: EvaluationSet, ridge: float) -> AnyQNetwork:
    """Solve for the last layer of V that comes closest to implying the prior's mean.

    Values can be many times the size of rewards, which is too far for Adam's small steps.
    """
    design, advantages = (np.asarray(x, np.float64) for x in _value_regression(network, chosen))
    penalty = np.append(np.full(design.shape[1] - 1, ridge), 1e-9)
    weights = np.linalg.solve(
        design.T @ design + np.diag(penalty), design.T @ (chosen.prior.mean - advantages)
    )
    value = network.value.with_last_layer(to_device(weights[:, None]))
    return eqx.tree_at(lambda network: network.value, network, value)


@compiled
def _value_regression(
    network: AnyQNetwork, chosen: EvaluationSet
) -> tuple[Float[Array, "m features"], Float[Array, " m"]]:
    """The implied reward is `design @ last layer + advantage`."""
    states, next_states = jnp.asarray(chosen.states), jnp.asarray(chosen.next_states)
    q, features = network(states), network.value.features
    design = features(states) - chosen.discounts[:, None] * features(next_states)
    return design, action_values(q, jnp.asarray(chosen.actions)) - q.value


def _loss(mode: Mode, data: _Data, batch: Int[Array, " 1+rows"]) -> Scalar:
    """-log p for each transition. `batch` names one evaluation set, then demonstrations."""
    chosen, rows = jax.tree.map(lambda sets: sets[batch[0]], data.stacked_sets), batch[1:]
    network, hyper = mode.network, data.hyperparameters
    demo_qs = network(data.demos.states(rows))
    batch_terms = log_likelihoods(
        demo_qs, jnp.asarray(data.demos.actions[rows]), hyper.beta, hyper.misfit
    )
    q_values = action_values(network(chosen.states), chosen.actions)
    rewards = implied_reward(q_values, network(chosen.next_states).value, chosen.discounts)
    log_density = (
        batch_terms.sum() * data.demo_count / max(len(rows), 1)
        + chosen.prior.log_density(rewards, mode.nugget(hyper))
        - hyper.policy_precision * network.squared_policy_weights() / 2
        - hyper.value_precision * network.value.network.squared_weights() / 2
    )
    return -log_density / jnp.maximum(data.demo_count + len(chosen.states), 1)
