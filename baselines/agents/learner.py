"""What the off-policy loop needs of an algorithm, and the gradient step that they all take."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import jax
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.agents.controls import Controls
from baselines.agents.replay import Batch
from qvirl.support.networks import MLP
from qvirl.support.optimise import ADAM

Metrics = dict[str, Scalar]


class Learner(Protocol):
    """An algorithm's pure steps, over a state of its own choosing."""

    @property
    def controls(self) -> type[Controls]: ...

    @property
    def gamma(self) -> float: ...

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> Any: ...

    def explore(
        self, state: Any, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]: ...

    def update(
        self, state: Any, batch: Batch, key: PRNGKeyArray, pace: Scalar
    ) -> tuple[Any, Metrics]:
        """`pace` is at most 1, and scales the learning rates."""

    def greedy_network(self, state: Any) -> MLP: ...


@dataclass(frozen=True, eq=False)
class Wrapper:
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

    def step(self, gradient: Any, rate: Scalar | float) -> "Trained":
        direction, moments = ADAM.update(gradient, self.moments)
        return Trained(jax.tree.map(lambda p, d: p - rate * d, self.parameters, direction), moments)
