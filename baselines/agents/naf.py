"""Q-learning with normalised advantage functions (Gu et al., 2016)."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.agents.controls import BoxControls
from baselines.agents.learner import Metrics, Trained
from baselines.agents.replay import Batch, td_target
from qvirl.q.family import action_values
from qvirl.q.quadratic import FullQ
from qvirl.support.errors import require_count, require_discount, require_positive
from qvirl.support.networks import MLP

# The logs of P's diagonal stay within this of zero, so that neither P nor its inverse overflows.
LOG_CURVATURE_LIMIT = 10.0


class NAFState(NamedTuple):
    """The network's outputs are mu before its tanh, P's diagonal and coupling, and then V."""

    trained: Trained
    target: MLP


def quadratic_q(outputs: Float[Array, " outputs"]) -> FullQ:
    # There are 2 n + n (n - 1) / 2 + 1 outputs for n actions.
    size = round(((1 + 8 * len(outputs)) ** 0.5 - 3) / 2)
    mu, diagonal, coupling = jnp.split(outputs[:-1], [size, 2 * size])
    log_diagonal = LOG_CURVATURE_LIMIT * jnp.tanh(diagonal / LOG_CURVATURE_LIMIT)
    return FullQ.from_outputs(outputs[-1], jnp.tanh(mu), log_diagonal, coupling)


def shaped_noise(q: FullQ, key: PRNGKeyArray) -> Float[Array, " act"]:
    """Its covariance is the inverse of P, scaled to a mean variance of 1."""
    size, dtype = len(q.factor), q.factor.dtype
    root = solve_triangular(q.factor, jnp.eye(size, dtype=dtype), lower=True, trans="T")
    return root @ jax.random.normal(key, (size,), dtype) / jnp.sqrt(jnp.sum(root**2) / size)


@dataclass(frozen=True)
class NAF:
    """`exploration` is the noise's root mean square, in half-widths of the action bounds."""

    controls: ClassVar = BoxControls

    width: int
    layer_norm: bool
    learning_rate: float
    gamma: float
    target_rate: float
    exploration: float

    def __post_init__(self) -> None:
        require_count(width=self.width)
        require_positive(
            learning_rate=self.learning_rate,
            target_rate=self.target_rate,
            exploration=self.exploration,
        )
        require_discount(gamma=self.gamma)

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> NAFState:
        outputs = (action_dim + 1) * (action_dim + 2) // 2
        activation = "normed_relu" if self.layer_norm else "relu"
        network = MLP.init(key, (observation_dim, self.width, self.width, outputs), activation)
        return NAFState(Trained.start(network), network)

    def explore(
        self, state: NAFState, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]:
        q = quadratic_q(state.trained.parameters(observation))
        return jnp.clip(q.peak + self.exploration * shaped_noise(q, key), -1, 1)

    def greedy_network(self, state: NAFState) -> MLP:
        network = state.trained.parameters
        return network.first_outputs(len(quadratic_q(network.biases[-1]).factor))

    def target(self, state: NAFState, batch: Batch) -> Float[Array, " batch"]:
        return td_target(batch, state.target(batch.next_observations)[:, -1], self.gamma)

    def update(
        self, state: NAFState, batch: Batch, key: PRNGKeyArray, pace: Scalar
    ) -> tuple[NAFState, Metrics]:
        target = self.target(state, batch)

        def critic_loss(network: MLP) -> Scalar:
            qs = jax.vmap(quadratic_q)(network(batch.observations))
            return jnp.mean((action_values(qs, batch.actions) - target) ** 2)

        loss, gradient = jax.value_and_grad(critic_loss)(state.trained.parameters)
        trained = state.trained.step(gradient, pace * self.learning_rate)
        lagged = optax.incremental_update(trained.parameters, state.target, self.target_rate)
        return NAFState(trained, lagged), {"critic_loss": loss, "target_q": target.mean()}
