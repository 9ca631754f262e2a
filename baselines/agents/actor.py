"""A trained agent's deterministic policy: all that is kept of an expert."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.special import log_softmax

from qvirl.data.discrete_actions import Choices
from qvirl.data.scaling import Scaling
from qvirl.storage import storable
from qvirl.support.networks import MLP


@storable("tanh_actor")
class TanhActor(eqx.Module):
    network: MLP
    actions: Scaling

    @property
    def action_dim(self) -> int:
        return len(self.actions.scale)

    def act(self, observations: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, "n act"]:
        return np.asarray(self._act(jnp.asarray(observations, jnp.float32)))

    @eqx.filter_jit
    def _act(self, observations: Float[Array, "n obs"]) -> Float[Array, "n act"]:
        return self.actions.to_user(jnp.tanh(self.network(observations)))


@storable("greedy_actor")
class GreedyActor(eqx.Module):
    """`network` gives each discrete action's Q."""

    network: MLP

    @property
    def action_dim(self) -> int:
        return len(self.network.biases[-1])

    def act(self, observations: Float[np.ndarray, "n obs"]) -> Int[np.ndarray, " n"]:
        return self.boltzmann(observations, beta=1.0).mode

    def boltzmann(self, observations: Float[np.ndarray, "n obs"], beta: float) -> Choices:
        q = np.asarray(self._q_values(jnp.asarray(observations, jnp.float32)), float)
        return Choices(log_softmax(beta * q, axis=1))

    @eqx.filter_jit
    def _q_values(self, observations: Float[Array, "n obs"]) -> Float[Array, "n actions"]:
        return self.network(observations)


Actor = TanhActor | GreedyActor
