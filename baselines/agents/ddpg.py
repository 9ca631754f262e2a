"""Deep deterministic policy gradients (Lillicrap et al., 2016) and TD3 (Fujimoto et al., 2018)."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.agents.controls import BoxControls
from baselines.agents.critic import Critic, Critics, action_values, init_critics
from baselines.agents.learner import Metrics, Trained
from baselines.agents.replay import Batch, td_target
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
    actions: Float[Array, "*batch act"], key: PRNGKeyArray, sd: float, limit: float = 2.0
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
    target_rate: float
    exploration: float

    def __post_init__(self) -> None:
        require_count(actor_width=self.actor_width, critic_width=self.critic_width)
        require_positive(
            learning_rate=self.learning_rate,
            target_rate=self.target_rate,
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

    def explore(
        self, state: DDPGState, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]:
        return perturbed(jnp.tanh(state.actor.parameters(observation)), key, self.exploration)

    def greedy_network(self, state: DDPGState) -> MLP:
        return state.actor.parameters

    def target(self, state: DDPGState, batch: Batch, key: PRNGKeyArray) -> Float[Array, " batch"]:
        actions = jnp.tanh(state.target_actor(batch.next_observations))
        if self.td3:
            actions = perturbed(actions, key, TARGET_NOISE, TARGET_NOISE_LIMIT)
        next_value = action_values(state.target_critics, batch.next_observations, actions).min(0)
        return td_target(batch, next_value, self.gamma)

    def actor_loss(
        self, actor: MLP, critic: Critic, observations: Float[Array, "batch obs"]
    ) -> Scalar:
        return actor_loss(actor, critic, observations)

    def update(
        self, state: DDPGState, batch: Batch, key: PRNGKeyArray, pace: Scalar
    ) -> tuple[DDPGState, Metrics]:
        target, rate = self.target(state, batch, key), pace * self.learning_rate

        def critic_loss(critics: Critics) -> Scalar:
            q = action_values(critics, batch.observations, batch.actions)
            return jnp.mean((q - target) ** 2)

        loss, gradient = jax.value_and_grad(critic_loss)(state.critics.parameters)
        critics = state.critics.step(gradient, rate)

        def improve(actor: Trained, targets: tuple[MLP, Critics]) -> tuple:
            gradient = jax.grad(self.actor_loss)(
                actor.parameters, critics.parameters[0], batch.observations
            )
            actor = actor.step(gradient, rate)
            latest = actor.parameters, critics.parameters
            return actor, optax.incremental_update(latest, targets, self.target_rate)

        delayed = state.actor, (state.target_actor, state.target_critics)
        if self.td3:
            due = (state.updates + 1) % ACTOR_DELAY == 0
            actor, targets = jax.lax.cond(due, improve, lambda *same: same, *delayed)
        else:
            actor, targets = improve(*delayed)
        metrics = {"critic_loss": loss, "target_q": target.mean()}
        return DDPGState(actor, critics, targets[0], targets[1], state.updates + 1), metrics
