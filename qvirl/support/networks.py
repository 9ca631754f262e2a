"""The multilayer perceptron that every model here is built from."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.storage import storable


@jax.custom_jvp
def elu(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """With one `exp` for the value and the slope. JAX's own takes a sixth of a training step."""
    return jnp.where(x > 0, x, jnp.exp(jnp.minimum(x, 0)) - 1)


elu.defjvps(lambda tangent, y, _: tangent * (jnp.minimum(y, 0) + 1))

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "elu": elu,
    "relu": jax.nn.relu,
    "tanh": jnp.tanh,
    # Layer normalisation with no parameters of its own.
    "normed_relu": lambda x: jax.nn.relu(jax.nn.standardize(x, axis=-1)),
}


@storable("mlp")
class MLP(eqx.Module):
    """Dense layers with an activation after all but the last. Any leading axes are a batch."""

    weights: tuple[Float[Array, "fan_in fan_out"], ...]
    biases: tuple[Float[Array, " fan_out"], ...]
    activation: str = eqx.field(static=True)

    @classmethod
    def init(cls, key: PRNGKeyArray, sizes: Sequence[int], activation: str) -> Self:
        shapes = list(pairwise(sizes))
        weights = tuple(
            jax.random.uniform(layer_key, shape, jnp.float32, -1, 1) * shape[0] ** -0.5
            for layer_key, shape in zip(jax.random.split(key, len(shapes)), shapes, strict=True)
        )
        biases = tuple(jnp.zeros(fan_out, jnp.float32) for _, fan_out in shapes)
        return cls(weights, biases, activation)

    def squared_weights(self) -> Scalar:
        return sum((jnp.sum(weight**2) for weight in self.weights), jnp.float32(0))

    def first_outputs(self, count: int) -> Self:
        """The network without its later outputs."""
        return eqx.tree_at(
            lambda network: (network.weights[-1], network.biases[-1]),
            self,
            replace_fn=lambda outputs: outputs[..., :count],
        )

    def hidden(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch hidden"]:
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = ACTIVATIONS[self.activation](x @ weight + bias)
        return x

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        return self.hidden(x) @ self.weights[-1] + self.biases[-1]
