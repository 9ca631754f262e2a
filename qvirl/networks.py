"""The multilayer perceptron that every model here is built from."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.arrays import to_device
from qvirl.randomness import numpy_generator
from qvirl.storage import storable

ACTIVATIONS = {"elu": jax.nn.elu, "relu": jax.nn.relu, "tanh": jnp.tanh}


@storable("mlp")
class MLP(eqx.Module):
    """Dense layers with an activation after all but the last. Any leading axes are a batch."""

    weights: tuple[Float[Array, "fan_in fan_out"], ...]
    biases: tuple[Float[Array, " fan_out"], ...]
    activation: str = eqx.field(static=True)

    @classmethod
    def init(cls, key: PRNGKeyArray, sizes: Sequence[int], activation: str) -> Self:
        # NumPy draws these, since each new shape would cost JAX a compilation.
        rng, shapes = numpy_generator(key), list(pairwise(sizes))
        weights = tuple(to_device(rng.uniform(-1, 1, shape) / shape[0] ** 0.5) for shape in shapes)
        biases = tuple(to_device(np.zeros(fan_out)) for _, fan_out in shapes)
        return cls(weights, biases, activation)

    def squared_weights(self) -> Scalar:
        return sum((jnp.sum(weight**2) for weight in self.weights), jnp.float32(0))

    def hidden(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch hidden"]:
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = ACTIVATIONS[self.activation](x @ weight + bias)
        return x

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        return self.hidden(x) @ self.weights[-1] + self.biases[-1]
