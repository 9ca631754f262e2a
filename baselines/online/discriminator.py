"""The network that tells the expert's steps from an agent's. Its logit is the reward."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.practice.replay import Batch
from qvirl.storage import storable
from qvirl.support.networks import MLP


@storable("discriminator")
class Discriminator(eqx.Module):
    """Its input is [state, action, 0] in model units, or [0, 0, 1] for the absorbing state."""

    network: MLP

    @classmethod
    def init(cls, key: PRNGKeyArray, observation_dim: int, action_dim: int, width: int) -> Self:
        return cls(MLP.init(key, (observation_dim + action_dim + 1, width, width, 1), "tanh"))

    def __call__(self, inputs: Float[Array, "*n inputs"]) -> Float[Array, "*n"]:
        return self.network(inputs)[..., 0]


def with_absorbing_row(
    states: Float[Array, "n obs"], actions: Float[Array, "n act"]
) -> Float[Array, "n+1 inputs"]:
    return jnp.pad(jnp.hstack([states, actions]), (0, 1)).at[-1, -1].set(1)


def cross_entropy(discriminator: Discriminator, expert: Batch, own: Batch) -> Scalar:
    """Each termination is followed by one step in the absorbing state."""

    def side(batch: Batch, sign: int) -> Scalar:
        logits = discriminator(with_absorbing_row(batch.observations, batch.actions))
        counts = jnp.append(jnp.ones_like(batch.terminated), batch.terminated.sum())
        return jnp.average(jax.nn.softplus(-sign * logits), weights=counts)

    return side(expert, 1) + side(own, -1)


def gradient_penalty(
    discriminator: Discriminator, expert: Batch, own: Batch, key: PRNGKeyArray
) -> Scalar:
    """The slope should be 1 between the two sets, and on the way to the absorbing state."""
    starts, ends = (with_absorbing_row(side.observations, side.actions) for side in (expert, own))
    starts = starts.at[-1].set(starts[0])
    between = starts + jax.random.uniform(key, (len(starts), 1), starts.dtype) * (ends - starts)
    slopes = jax.grad(lambda inputs: discriminator(inputs).sum())(between)
    return jnp.mean((jnp.sqrt(jnp.sum(slopes**2, axis=1) + 1e-12) - 1) ** 2)
