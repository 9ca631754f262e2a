"""A free-form Q-function of continuous actions."""

from collections.abc import Sequence
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.storage import storable
from qvirl.support.networks import ACTIVATIONS, MLP


@storable("critic")
class Critic(eqx.Module):
    """An MLP of [observation, action]. Its first layer is held in two parts, so that many actions
    share one observation's product, and a gradient for the action skips it."""

    observation_weights: Float[Array, "obs width"]
    action_weights: Float[Array, "act width"]
    bias: Float[Array, " width"]
    rest: MLP

    @classmethod
    def init(
        cls,
        key: PRNGKeyArray,
        observation_dim: int,
        action_dim: int,
        hidden: Sequence[int],
        activation: str,
    ) -> Self:
        whole = MLP.init(key, (observation_dim + action_dim, *hidden, 1), activation)
        first, rest = whole.weights[0], MLP(whole.weights[1:], whole.biases[1:], activation)
        return cls(first[:observation_dim], first[observation_dim:], whole.biases[0], rest)

    def squared_weights(self) -> Scalar:
        first = jnp.sum(self.observation_weights**2) + jnp.sum(self.action_weights**2)
        return first + self.rest.squared_weights()

    def __call__(
        self, observations: Float[Array, "*#batch obs"], actions: Float[Array, "*batch act"]
    ) -> Float[Array, "*batch"]:
        first = observations @ self.observation_weights + self.bias + actions @ self.action_weights
        return self.rest(ACTIVATIONS[self.rest.activation](first))[..., 0]


Critics = tuple[Critic, ...]


def init_critics(
    key: PRNGKeyArray, count: int, dims: tuple[int, int], width: int, layer_norm: bool
) -> Critics:
    activation, keys = "normed_relu" if layer_norm else "relu", jax.random.split(key, count)
    return tuple(Critic.init(own, *dims, (width, width), activation) for own in keys)


def action_values(
    critics: Critics, observations: Float[Array, "batch obs"], actions: Float[Array, "batch act"]
) -> Float[Array, "critics batch"]:
    return jnp.stack([critic(observations, actions) for critic in critics])
