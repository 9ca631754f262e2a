"""Q-learning with normalised advantage functions (Gu et al., 2016)."""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.practice.actors import in_numpy
from qvirl.practice.controls import BoxControls
from qvirl.practice.learner import Metrics, RateScales, Trained, with_first_outputs
from qvirl.practice.replay import Batch, cloning_loss, td_target
from qvirl.practice.rollouts import Act, Actions, Observations
from qvirl.support.errors import require_count, require_discount, require_positive, unless_none
from qvirl.support.networks import MLP

# The logs of P's diagonal stay within this of zero, so that neither P nor its inverse overflows.
LOG_CURVATURE_LIMIT = 10.0


class NAFState(NamedTuple):
    """The network's outputs are mu before its tanh, P's diagonal and coupling, and then V.

    If there is an `actor`, it gives mu and the network gives the rest.
    """

    trained: Trained
    target: MLP
    actor: Trained | None = None


class Quadratic(NamedTuple):
    """Q(a) = value - |factor' (a - peak)|^2 / 2 in each of a batch of states, in JAX or NumPy."""

    peak: Float[Any, "batch act"]
    factor: Float[Any, "batch act act"]
    value: Float[Any, " batch"]

    @classmethod
    def from_outputs(cls, outputs: Float[Any, "batch outputs"]) -> "Quadratic":
        xp = outputs.__array_namespace__()
        size = _action_dim(outputs.shape[1])
        mu, diagonal = outputs[:, :size], outputs[:, size : 2 * size]
        coupling = (outputs[:, 2 * size : -1] @ _places(size)).reshape(-1, size, size)
        log_diagonal = LOG_CURVATURE_LIMIT * xp.tanh(diagonal / LOG_CURVATURE_LIMIT)
        factor = xp.exp(log_diagonal / 2)[..., None] * (np.eye(size, dtype=np.float32) + coupling)
        return cls(xp.tanh(mu), factor, outputs[:, -1])

    def __call__(self, actions: Float[Array, "batch act"]) -> Float[Array, " batch"]:
        whitened = ((actions - self.peak)[..., None] * self.factor).sum(1)
        return self.value - (whitened**2).sum(1) / 2

    def noise(self, rng: np.random.Generator) -> Actions:
        """Its covariance is the inverse of P, scaled to a mean variance of 1."""
        root = np.linalg.inv(self.factor.astype(float))
        draws = (rng.standard_normal((*self.peak.shape, 1)) * root).sum(1)
        return draws / np.sqrt((root**2).sum((1, 2)) / root.shape[1])[:, None]


@cache
def _places(size: int) -> Float[np.ndarray, "couplings size*size"]:
    """Row k marks where the k-th coupling goes, below the diagonal of the flattened factor."""
    return np.eye(size**2, dtype=np.float32)[np.tri(size, k=-1, dtype=bool).ravel()]


def _action_dim(outputs: int) -> int:
    """There are 2 n + n (n - 1) / 2 + 1 outputs for n actions."""
    return round(((1 + 8 * outputs) ** 0.5 - 3) / 2)


@dataclass(frozen=True)
class NAF:
    """`exploration` is the noise's root mean square, in half-widths of the action bounds.

    With an `actor_width`, mu has a network of its own, which can then learn at a rate of its own.
    """

    controls: ClassVar = BoxControls

    width: int
    layer_norm: bool
    learning_rate: float
    gamma: float
    tau: float
    exploration: float
    actor_width: int | None = None

    def __post_init__(self) -> None:
        require_count(width=self.width, **unless_none(actor_width=self.actor_width))
        require_positive(
            learning_rate=self.learning_rate, tau=self.tau, exploration=self.exploration
        )
        require_discount(gamma=self.gamma)

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> NAFState:
        outputs, actor = (action_dim + 1) * (action_dim + 2) // 2, None
        if (width := self.actor_width) is not None:
            key, actor_key = jax.random.split(key)
            sizes = observation_dim, width, width, action_dim
            outputs, actor = outputs - action_dim, Trained.start(MLP.init(actor_key, sizes, "relu"))
        activation = "normed_relu" if self.layer_norm else "relu"
        network = MLP.init(key, (observation_dim, self.width, self.width, outputs), activation)
        return NAFState(Trained.start(network), network, actor)

    def explorer(self, state: NAFState, rng: np.random.Generator) -> Act:
        networks = list(map(in_numpy, _networks(state)))

        def act(observations: Observations) -> Actions:
            q = Quadratic.from_outputs(np.hstack([network(observations) for network in networks]))
            return (q.peak + self.exploration * q.noise(rng)).clip(-1, 1)

        return act

    def greedy_network(self, state: NAFState) -> MLP:
        if state.actor is not None:
            return state.actor.parameters
        network = state.trained.parameters
        return network.first_outputs(_action_dim(len(network.biases[-1])))

    def with_greedy_network(self, state: NAFState, network: MLP) -> NAFState:
        if state.actor is not None:
            return state._replace(actor=Trained.start(network))
        whole = with_first_outputs(state.target, network)
        return NAFState(Trained.start(whole), whole)

    def target(self, state: NAFState, batch: Batch) -> Float[Array, " batch"]:
        return td_target(batch, state.target(batch.next_observations)[:, -1], self.gamma)

    def update(
        self, state: NAFState, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[NAFState, Metrics]:
        target = self.target(state, batch)

        def loss(networks: list[MLP]) -> Scalar:
            outputs = jnp.hstack([network(batch.observations) for network in networks])
            q = Quadratic.from_outputs(outputs)(batch.actions)
            return jnp.mean((q - target) ** 2) + cloning_loss(batch, networks[0])

        value, gradients = jax.value_and_grad(loss)(_networks(state))
        trained = state.trained.step(gradients[-1], scales.critic * self.learning_rate)
        actor = state.actor and state.actor.step(gradients[0], scales.actor * self.learning_rate)
        lagged = optax.incremental_update(trained.parameters, state.target, self.tau)
        return NAFState(trained, lagged, actor), {"critic_loss": value, "target_q": target.mean()}


def _networks(state: NAFState) -> list[MLP]:
    return [part.parameters for part in (state.actor, state.trained) if part is not None]
