"""Deep deterministic policy gradients (Lillicrap et al., 2016) and TD3 (Fujimoto et al., 2018)."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.practice.actors import in_numpy
from qvirl.practice.controls import BoxControls
from qvirl.practice.critic import Critic, Critics, action_values, init_critics
from qvirl.practice.learner import Metrics, RateScales, Trained
from qvirl.practice.replay import Batch, cloning_loss, td_target
from qvirl.practice.rollouts import Act, Actions, Observations
from qvirl.support.errors import require_count, require_discount, require_positive
from qvirl.support.networks import MLP

# TD3's published settings. Noise is in half-widths of the action bounds.
TARGET_NOISE = 0.2
TARGET_NOISE_LIMIT = 0.5
ACTOR_DELAY = 2


class DDPGState(NamedTuple):
    actor: Trained
    critics: Trained
    target_actor: MLP
    target_critics: Critics
    updates: Scalar


def actor_loss(actor: MLP, critic: Critic, observations: Float[Array, "batch obs"]) -> Scalar:
    """An output beyond 3 is pulled back, since tanh passes it almost no gradient."""
    outputs = actor(observations)
    stuck = jax.nn.relu(jnp.abs(outputs) - 3)
    return jnp.mean(1e-2 * jnp.sum(stuck**2, axis=1) - critic(observations, jnp.tanh(outputs)))


def perturbed(
    actions: Float[Array, "*batch act"], key: PRNGKeyArray, sd: float, limit: float
) -> Float[Array, "*batch act"]:
    noise = sd * jax.random.normal(key, actions.shape, actions.dtype)
    return jnp.clip(actions + noise.clip(-limit, limit), -1, 1)


@dataclass(frozen=True)
class DDPG:
    """`td3` turns on its three fixes: twin critics, smoothed targets and a delayed actor."""

    controls: ClassVar = BoxControls

    td3: bool
    actor_width: int
    critic_width: int
    layer_norm: bool
    learning_rate: float
    gamma: float
    tau: float
    exploration: float

    def __post_init__(self) -> None:
        require_count(actor_width=self.actor_width, critic_width=self.critic_width)
        require_positive(
            learning_rate=self.learning_rate,
            tau=self.tau,
            exploration=self.exploration,
        )
        require_discount(gamma=self.gamma)

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> DDPGState:
        actor_key, critic_key = jax.random.split(key)
        dims, width = (observation_dim, action_dim), self.actor_width
        actor = MLP.init(actor_key, (observation_dim, width, width, action_dim), "relu")
        count = 2 if self.td3 else 1
        critics = init_critics(critic_key, count, dims, self.critic_width, self.layer_norm)
        return DDPGState(Trained.start(actor), Trained.start(critics), actor, critics, jnp.int32(0))

    def explorer(self, state: DDPGState, rng: np.random.Generator) -> Act:
        actor = in_numpy(state.actor.parameters)

        def act(observations: Observations) -> Actions:
            return rng.normal(np.tanh(actor(observations)), self.exploration).clip(-1, 1)

        return act

    def greedy_network(self, state: DDPGState) -> MLP:
        return state.actor.parameters

    def with_greedy_network(self, state: DDPGState, network: MLP) -> DDPGState:
        return state._replace(actor=Trained.start(network), target_actor=network)

    def target(self, state: DDPGState, batch: Batch, key: PRNGKeyArray) -> Float[Array, " batch"]:
        actions = jnp.tanh(state.target_actor(batch.next_observations))
        if self.td3:
            actions = perturbed(actions, key, TARGET_NOISE, TARGET_NOISE_LIMIT)
        next_value = action_values(state.target_critics, batch.next_observations, actions).min(0)
        return td_target(batch, next_value, self.gamma)

    def update(
        self, state: DDPGState, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[DDPGState, Metrics]:
        target = self.target(state, batch, key)

        def critic_loss(critics: Critics) -> Scalar:
            q = action_values(critics, batch.observations, batch.actions)
            return jnp.mean((q - target) ** 2)

        loss, gradient = jax.value_and_grad(critic_loss)(state.critics.parameters)
        critics = state.critics.step(gradient, scales.critic * self.learning_rate)

        def policy_loss(actor: MLP) -> Scalar:
            cloning = cloning_loss(batch, actor)
            return actor_loss(actor, critics.parameters[0], batch.observations) + cloning

        def improve(actor: Trained, targets: tuple[MLP, Critics]) -> tuple:
            gradient = jax.grad(policy_loss)(actor.parameters)
            actor = actor.step(gradient, scales.actor * self.learning_rate)
            latest = actor.parameters, critics.parameters
            return actor, optax.incremental_update(latest, targets, self.tau)

        delayed = state.actor, (state.target_actor, state.target_critics)
        if self.td3:
            due = (state.updates + 1) % ACTOR_DELAY == 0
            actor, targets = jax.lax.cond(due, improve, lambda *same: same, *delayed)
        else:
            actor, targets = improve(*delayed)
        metrics = {"critic_loss": loss, "target_q": target.mean()}
        return DDPGState(actor, critics, targets[0], targets[1], state.updates + 1), metrics
