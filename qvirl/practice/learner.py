"""What the off-policy loop needs of an algorithm, and the parts that the algorithms share."""

from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import PRNGKeyArray, Scalar

from qvirl.practice.controls import Controls
from qvirl.practice.replay import Batch
from qvirl.practice.rollouts import Act
from qvirl.support.networks import MLP
from qvirl.support.optimise import ADAM

Metrics = dict[str, Scalar]


class RateScales(NamedTuple):
    """What the learning rates of the values and of the policy are multiplied by."""

    critic: Scalar | float = 1.0
    actor: Scalar | float = 1.0


class Learner(Protocol):
    """An algorithm's pure steps, over a state of its own choosing. It must be hashable."""

    @property
    def controls(self) -> type[Controls]: ...

    @property
    def gamma(self) -> float: ...

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> Any: ...

    def explorer(self, state: Any, rng: np.random.Generator) -> Act:
        """The policy that gathers experience. It works in NumPy, which is quicker on a few rows."""

    def update(
        self, state: Any, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[Any, Metrics]:
        """One gradient step, which the loop compiles."""

    def greedy_network(self, state: Any) -> MLP: ...


@runtime_checkable
class ImitatingLearner(Learner, Protocol):
    """A learner that can start from a clone, and whose policy heeds `Batch.lessons`."""

    def with_greedy_network(self, state: Any, network: MLP) -> Any: ...


class Wrapper(eqx.Module):
    """The base of a learner that prepares batches for another."""

    inner: Learner

    @property
    def controls(self) -> type[Controls]:
        return self.inner.controls

    @property
    def gamma(self) -> float:
        return self.inner.gamma


class Trained(NamedTuple):
    """Parameters, with Adam's memory of their gradients."""

    parameters: Any
    moments: optax.OptState

    @classmethod
    def start(cls, parameters: Any) -> Self:
        return cls(parameters, ADAM.init(parameters))

    def step(self, gradient: Any, rates: Any) -> "Trained":
        """`rates` is one learning rate, or a tree with one for each part of the parameters."""
        direction, moments = ADAM.update(gradient, self.moments)
        change = jax.tree.map(lambda rate, part: optax.tree.scale(-rate, part), rates, direction)
        return Trained(optax.apply_updates(self.parameters, change), moments)


def with_first_outputs(network: MLP, first: MLP, later_bias: float = 0.0) -> MLP:
    """The network `first`, widened to the outputs of `network`. The new ones are constant."""
    extra = 0, len(network.biases[-1]) - len(first.biases[-1])
    weight = jnp.pad(first.weights[-1], ((0, 0), extra))
    bias = jnp.pad(first.biases[-1], extra, constant_values=later_bias)
    return MLP((*first.weights[:-1], weight), (*first.biases[:-1], bias), first.activation)
