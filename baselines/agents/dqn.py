"""Deep Q-learning with double targets (Mnih et al., 2015; van Hasselt et al., 2016)."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from qvirl.practice.actors import in_numpy
from qvirl.practice.controls import DiscreteControls
from qvirl.practice.learner import Metrics, RateScales, Trained
from qvirl.practice.replay import Batch, td_target
from qvirl.practice.rollouts import Act, Actions, Observations
from qvirl.support.errors import require_count, require_discount, require_positive
from qvirl.support.networks import MLP

# Exploration falls from always to its floor over this share of the training.
EXPLORING_SHARE = 0.2


class DQNState(NamedTuple):
    trained: Trained
    target: MLP
    updates: Int[Array, ""]


def double_target(network: MLP, target: MLP, batch: Batch, gamma: float) -> Float[Array, " batch"]:
    """One network chooses the next action, and the other values it."""
    chosen = network(batch.next_observations).argmax(1, keepdims=True)
    next_value = jnp.take_along_axis(target(batch.next_observations), chosen, axis=1)[:, 0]
    return td_target(batch, next_value, gamma)


@dataclass(frozen=True)
class DQN:
    """The learning rate falls to zero over `schedule_steps`, so the final policy is settled."""

    controls: ClassVar = DiscreteControls

    width: int
    learning_rate: float
    gamma: float
    tau: float
    least_exploration: float
    schedule_steps: int

    def __post_init__(self) -> None:
        require_count(width=self.width, schedule_steps=self.schedule_steps)
        require_positive(
            learning_rate=self.learning_rate,
            tau=self.tau,
            least_exploration=self.least_exploration,
        )
        require_discount(gamma=self.gamma)

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> DQNState:
        network = MLP.init(key, (observation_dim, self.width, self.width, action_dim), "relu")
        return DQNState(Trained.start(network), network, jnp.int32(0))

    def explorer(self, state: DQNState, rng: np.random.Generator) -> Act:
        network = in_numpy(state.trained.parameters)
        falling = 1 - int(state.updates) / (EXPLORING_SHARE * self.schedule_steps)

        def act(observations: Observations) -> Actions:
            q = network(observations)
            explores = rng.random(len(q)) < max(falling, self.least_exploration)
            chosen = np.where(explores, rng.integers(q.shape[1], size=len(q)), q.argmax(1))
            return np.eye(q.shape[1])[chosen]

        return act

    def greedy_network(self, state: DQNState) -> MLP:
        return state.trained.parameters

    def update(
        self, state: DQNState, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[DQNState, Metrics]:
        target = double_target(state.trained.parameters, state.target, batch, self.gamma)

        def loss(network: MLP) -> Scalar:
            q = jnp.sum(network(batch.observations) * batch.actions, axis=1)
            return jnp.mean((q - target) ** 2)

        value, gradient = jax.value_and_grad(loss)(state.trained.parameters)
        rate = optax.linear_schedule(self.learning_rate, 0, self.schedule_steps)(state.updates)
        trained = state.trained.step(gradient, scales.critic * jnp.float32(rate))
        lagged = optax.incremental_update(trained.parameters, state.target, self.tau)
        return DQNState(trained, lagged, state.updates + 1), {"critic_loss": value}
