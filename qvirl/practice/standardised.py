"""Any learner, fed observations of mean 0 and variance 1."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.data.scaling import Values
from qvirl.practice.learner import Metrics, RateScales, Wrapper
from qvirl.practice.replay import Batch
from qvirl.practice.rollouts import Act
from qvirl.support.networks import MLP

# The moments are those of about this many of the latest batches.
MEMORY = 2000
# A coordinate that has hardly moved so far must not be magnified without limit.
LEAST_VARIANCE = 1e-4


class Moments(NamedTuple):
    mean: Float[Array, " obs"]
    variance: Float[Array, " obs"]
    batches: Scalar

    @classmethod
    def start(cls, dim: int) -> "Moments":
        return cls(jnp.zeros(dim, jnp.float32), jnp.ones(dim, jnp.float32), jnp.float32(0))

    @property
    def scale(self) -> Float[Array, " obs"]:
        return (self.variance + LEAST_VARIANCE) ** 0.5

    def including(self, observations: Float[Array, "batch obs"]) -> "Moments":
        observations = observations[:, : len(self.mean)]
        batches = jnp.minimum(self.batches + 1, MEMORY)
        mean = self.mean + (observations.mean(0) - self.mean) / batches
        old = self.variance + (mean - self.mean) ** 2
        new = jnp.mean((observations - mean) ** 2, axis=0)
        return Moments(mean, old * (1 - 1 / batches) + new / batches, batches)

    def standardise(self, observations: Values) -> Values:
        return (observations[..., : len(self.mean)] - self.mean) / self.scale

    def folded_into(self, network: MLP, observation_dim: int) -> MLP:
        """The network that gives the same outputs from raw observations."""
        weight = network.weights[0] / self.scale[:, None]
        unobserved = (0, observation_dim - len(weight)), (0, 0)
        layer = jnp.pad(weight, unobserved), network.biases[0] - self.mean @ weight
        return eqx.tree_at(lambda mlp: (mlp.weights[0], mlp.biases[0]), network, layer)


class StandardisedState(NamedTuple):
    inner: Any
    moments: Moments


class Standardised(Wrapper):
    """The learner sees only the first `observed` of the `observation_dim` coordinates."""

    observation_dim: int
    observed: int

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> StandardisedState:
        inner = self.inner.init(key, self.observed, action_dim)
        return StandardisedState(inner, Moments.start(self.observed))

    def explorer(self, state: StandardisedState, rng: np.random.Generator) -> Act:
        act, moments = self.inner.explorer(state.inner, rng), jax.device_get(state.moments)
        return lambda observations: act(moments.standardise(observations))

    def update(
        self, state: StandardisedState, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[StandardisedState, Metrics]:
        moments = state.moments.including(batch.observations)
        batch = batch._replace(
            observations=moments.standardise(batch.observations),
            next_observations=moments.standardise(batch.next_observations),
        )
        inner, metrics = self.inner.update(state.inner, batch, key, scales)
        return StandardisedState(inner, moments), metrics

    def greedy_network(self, state: StandardisedState) -> MLP:
        return state.moments.folded_into(
            self.inner.greedy_network(state.inner), self.observation_dim
        )
