"""Feature maps: functions of the state that are linear in their last layer."""

from collections.abc import Callable
from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from qvirl.storage import storable
from qvirl.support.errors import require_choice, require_count
from qvirl.support.networks import ACTIVATIONS, MLP


def quadratic_monomials(x: Float[Array, "*batch d"]) -> Float[Array, "*batch monomials"]:
    rows, columns = np.triu_indices(x.shape[-1])
    return jnp.concatenate([x, x[..., rows] * x[..., columns]], axis=-1)


EXPANSIONS: dict[str, Callable[[Array], Array]] = {
    "none": lambda x: x,
    "quadratic": quadratic_monomials,
}


@storable("regressor")
class Regressor(eqx.Module):
    """A network over a fixed expansion of the state."""

    network: MLP
    expansion: str = eqx.field(static=True)

    def __call__(self, states: Float[Array, "*batch obs"]) -> Float[Array, "*batch outputs"]:
        return self.network(EXPANSIONS[self.expansion](states))

    def outputs_and_hidden(
        self, states: Float[Array, "*batch obs"]
    ) -> tuple[Float[Array, "*batch outputs"], Float[Array, "*batch hidden"]]:
        hidden = self.network.hidden(EXPANSIONS[self.expansion](states))
        return hidden @ self.last_layer + self.network.biases[-1], hidden

    def features(self, states: Float[Array, "*batch obs"]) -> Float[Array, "*batch features"]:
        """The last hidden layer, with a constant appended."""
        _, hidden = self.outputs_and_hidden(states)
        return jnp.concatenate([hidden, jnp.ones_like(hidden[..., :1])], axis=-1)

    def with_last_layer(self, weights: Float[Array, "features outputs"]) -> "Regressor":
        """The regressor that gives `features(states) @ weights`."""
        last = weights[:-1], weights[-1]
        return eqx.tree_at(lambda r: (r.network.weights[-1], r.network.biases[-1]), self, last)

    @property
    def last_layer(self) -> Float[Array, "hidden outputs"]:
        return self.network.weights[-1]


@dataclass(frozen=True)
class Features:
    """The network that clones the expert, and the most radial functions in Q's basis.

    Args:
        hidden: The widths of the hidden layers.
        activation: "elu", "relu" or "tanh".
        expansion: "none", or "quadratic" to feed the network the monomials of the state.
        landmarks: The most radial functions of the state. A fit uses as many as its data support.
    """

    hidden: tuple[int, ...] = (64, 64)
    activation: str = "elu"
    expansion: str = "none"
    landmarks: int = 256

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", tuple(self.hidden))
        require_count(0, landmarks=self.landmarks)
        for width in self.hidden:
            require_count(hidden=width)
        require_choice("activation", self.activation, ACTIVATIONS)
        require_choice("expansion", self.expansion, EXPANSIONS)

    def init(self, key: PRNGKeyArray, observation_dim: int, outputs: int) -> Regressor:
        (inputs,) = EXPANSIONS[self.expansion](jnp.zeros(observation_dim)).shape
        network = MLP.init(key, (inputs, *self.hidden, outputs), self.activation)
        return Regressor(network, self.expansion)


NAMED_FEATURES = {
    "network": Features(),
    "quadratic": Features(hidden=(), expansion="quadratic", landmarks=0),
}


def as_features(features: Features | str) -> Features:
    if isinstance(features, Features):
        return features
    require_choice("features", features, NAMED_FEATURES)
    return NAMED_FEATURES[features]
