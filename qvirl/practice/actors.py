"""A trained agent's deterministic policy: all that is kept of an expert or an apprentice."""

from collections.abc import Callable

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int
from scipy.special import log_softmax

from qvirl.data.discrete_actions import Choices
from qvirl.data.scaling import Scaling, Values
from qvirl.storage import storable
from qvirl.support.arrays import as_rows
from qvirl.support.networks import MLP

# An apprentice's inputs are clipped at this many sds. A fall can take one thousands away.
FARTHEST = 10.0


def _normed_relu(x: Float[np.ndarray, "n width"]) -> Float[np.ndarray, "n width"]:
    centred = x - x.sum(-1, keepdims=True) / x.shape[-1]
    variance = (centred * centred).sum(-1, keepdims=True) / x.shape[-1]
    return np.maximum(centred / np.sqrt(variance + 1e-5), 0)


NUMPY_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda x: np.maximum(x, 0),
    "normed_relu": _normed_relu,
}


def in_numpy(network: MLP) -> Callable[[np.ndarray], np.ndarray]:
    """The network as a NumPy function. On a few rows, a call into JAX costs more than the sums."""
    weights, biases = (list(map(np.asarray, part)) for part in (network.weights, network.biases))
    activation = NUMPY_ACTIVATIONS[network.activation]

    def forward(x: Float[np.ndarray, "n inputs"]) -> Float[np.ndarray, "n outputs"]:
        for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
            x = activation(x @ weight + bias)
        return x @ weights[-1] + biases[-1]

    return forward


def standardised(scaling: Scaling, observations: Values) -> Values:
    return scaling.to_model(observations).clip(-FARTHEST, FARTHEST)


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


@storable("practised_actor")
class PractisedActor(eqx.Module):
    """An apprentice, whose `actor` sees standardised and clipped observations."""

    scaling: Scaling
    actor: TanhActor

    def act(self, observations: Float[ArrayLike, "*n obs"]) -> Float[np.ndarray, "*n act"]:
        """The action in the user's units, for a batch of observations or a single one."""
        rows = as_rows("observations", np.atleast_2d(observations), len(self.scaling.scale))
        outputs = in_numpy(self.actor.network)(standardised(self.scaling, rows))
        actions = self.actor.actions.to_user(np.tanh(outputs))
        return actions[0] if np.ndim(observations) == 1 else actions


Actor = TanhActor | GreedyActor
