"""The published loss: a minibatch's likelihood, and its joint KL to the reward prior."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float, Int, Scalar

from baselines.published.encoder import Encoder, Steps, joint_covariance
from baselines.published.heads import correlation


class Parameters(NamedTuple):
    """The prior's scale and lengths are relative to those in `Objective.prior_inputs`."""

    encoder: Encoder
    log_prior_scale: Scalar
    log_prior_lengths: Float[Array, " z"]


class Objective(NamedTuple):
    """Rewards are in the prior's first sd, and `prior_inputs` in its first lengths."""

    steps: Steps
    prior_mean: Float[Array, " n"]
    prior_inputs: Float[Array, "n z"]
    beta: float
    kl_weight: Scalar
    nugget: Scalar
    weight_decay: Scalar
    expert_rows: int


def loss(parameters: Parameters, objective: Objective, rows: Int[Array, " batch"]) -> Scalar:
    """For each expert step of the batch. Those come first in `rows`, then the auxiliary ones."""
    encoder, count = parameters.encoder, objective.expert_rows
    steps = jax.tree.map(lambda column: column[rows], objective.steps)
    log_likelihoods = jax.vmap(lambda head, action: head.log_likelihood(action, objective.beta))(
        encoder(steps.states[:count]), steps.actions[:count]
    )
    rewards = encoder.reward_terms(steps)
    inputs = objective.prior_inputs[rows] * jnp.exp(-parameters.log_prior_lengths)
    variance = jnp.exp(2 * parameters.log_prior_scale)
    # Neighbouring steps make both covariances singular, so both get the same nugget.
    nugget = objective.nugget * variance * jnp.eye(len(rows), dtype=variance.dtype)
    kl = gaussian_kl(
        rewards.mean - objective.prior_mean[rows],
        joint_covariance(rewards) + nugget,
        variance * correlation(inputs) + nugget,
    )
    penalty = objective.weight_decay * encoder.network.squared_weights() / 2
    return (objective.kl_weight * kl / len(rows) - log_likelihoods.sum() + penalty) / count


def gaussian_kl(
    offset: Float[Array, " n"], covariance: Float[Array, "n n"], prior: Float[Array, "n n"]
) -> Scalar:
    """KL(N(offset, covariance) || N(0, prior))."""
    root, prior_root = jnp.linalg.cholesky(covariance), jnp.linalg.cholesky(prior)
    whitened = solve_triangular(prior_root, jnp.column_stack([root, offset]), lower=True)
    log_ratio = jnp.log(jnp.diag(prior_root) / jnp.diag(root)).sum()
    return (jnp.sum(whitened**2) - len(offset)) / 2 + log_ratio
