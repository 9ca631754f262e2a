"""A trained agent's deterministic policy: all that is kept of an expert."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from qvirl.networks import MLP
from qvirl.scaling import Scaling
from qvirl.storage import storable


@storable("tanh_actor")
class TanhActor(eqx.Module):
    network: MLP
    actions: Scaling

    def act(self, observations: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, "n act"]:
        return np.asarray(self._act(jnp.asarray(observations, jnp.float32)))

    @eqx.filter_jit
    def _act(self, observations: Float[Array, "n obs"]) -> Float[Array, "n act"]:
        return self.actions.to_user(jnp.tanh(self.network(observations)))
