"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.agents.controls import BoxControls
from baselines.agents.replay import Batch, td_target
from qvirl.errors import require_count, require_discount, require_positive
from qvirl.networks import MLP

LOG_STD_RANGE = (-10.0, 2.0)

Critics = tuple[MLP, MLP]


class Parameters(NamedTuple):
    actor: MLP
    critics: Critics
    log_temperature: Scalar


class SACState(NamedTuple):
    parameters: Parameters
    target_critics: Critics
    optimiser_state: optax.OptState


def sample_action(
    actor: MLP, observations: Float[Array, "*batch obs"], key: PRNGKeyArray
) -> tuple[Float[Array, "*batch act"], Float[Array, "*batch"]]:
    """Draw from the tanh-squashed Gaussian, with the draw's log density."""
    mean, log_std = jnp.split(actor(observations), 2, axis=-1)
    log_std = jnp.clip(log_std, *LOG_STD_RANGE)
    noise = jax.random.normal(key, mean.shape, mean.dtype)
    unsquashed = mean + jnp.exp(log_std) * noise
    log_tanh_slope = 2 * (math.log(2) - unsquashed - jax.nn.softplus(-2 * unsquashed))
    log_density = jax.scipy.stats.norm.logpdf(noise) - log_std - log_tanh_slope
    return jnp.tanh(unsquashed), log_density.sum(-1)


def action_values(
    critics: Critics, observations: Float[Array, "batch obs"], actions: Float[Array, "batch act"]
) -> Float[Array, "2 batch"]:
    inputs = jnp.concatenate([observations, actions], axis=-1)
    return jnp.stack([critic(inputs)[:, 0] for critic in critics])


@dataclass(frozen=True)
class SAC:
    """The agent's settings and its pure steps. Actions are in [-1, 1]."""

    controls: ClassVar = BoxControls

    actor_width: int
    critic_width: int
    learning_rate: float
    gamma: float
    target_rate: float

    def __post_init__(self) -> None:
        require_count(actor_width=self.actor_width, critic_width=self.critic_width)
        require_positive(learning_rate=self.learning_rate, target_rate=self.target_rate)
        require_discount(self.gamma)

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> SACState:
        actor_key, first_key, second_key = jax.random.split(key, 3)
        actor_sizes = (observation_dim, self.actor_width, self.actor_width, 2 * action_dim)
        critic_sizes = (observation_dim + action_dim, self.critic_width, self.critic_width, 1)
        critics = (
            MLP.init(first_key, critic_sizes, "relu"),
            MLP.init(second_key, critic_sizes, "relu"),
        )
        actor = MLP.init(actor_key, actor_sizes, "relu")
        parameters = Parameters(actor, critics, jnp.zeros((), jnp.float32))
        return SACState(parameters, critics, optax.adam(self.learning_rate).init(parameters))

    def explore(
        self, state: SACState, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]:
        return sample_action(state.parameters.actor, observation, key)[0]

    def greedy_network(self, state: SACState) -> MLP:
        """The actor without its standard-deviation outputs."""
        actor = state.parameters.actor
        return eqx.tree_at(
            lambda network: (network.weights[-1], network.biases[-1]),
            actor,
            replace_fn=lambda outputs: jnp.split(outputs, 2, axis=-1)[0],
        )

    def update(
        self, state: SACState, batch: Batch, key: PRNGKeyArray
    ) -> tuple[SACState, dict[str, Scalar]]:
        next_key, action_key = jax.random.split(key)
        fixed = state.parameters
        temperature = jnp.exp(fixed.log_temperature)
        next_actions, next_log_density = sample_action(
            fixed.actor, batch.next_observations, next_key
        )
        next_q = action_values(state.target_critics, batch.next_observations, next_actions).min(0)
        target = td_target(batch, next_q - temperature * next_log_density, self.gamma)

        def total_loss(free: Parameters) -> tuple[Scalar, dict[str, Scalar]]:
            # Each term reads its own part of `free` and the rest from `fixed`.
            q = action_values(free.critics, batch.observations, batch.actions)
            critic_loss = jnp.mean((q - target) ** 2)
            actions, log_density = sample_action(free.actor, batch.observations, action_key)
            actor_q = action_values(fixed.critics, batch.observations, actions).min(0)
            actor_loss = jnp.mean(temperature * log_density - actor_q)
            entropy = -jax.lax.stop_gradient(log_density.mean())
            temperature_loss = free.log_temperature * (entropy + actions.shape[-1])
            metrics = {"critic_loss": critic_loss, "actor_loss": actor_loss, "entropy": entropy}
            return critic_loss + actor_loss + temperature_loss, metrics

        gradient, metrics = jax.grad(total_loss, has_aux=True)(fixed)
        updates, optimiser_state = optax.adam(self.learning_rate).update(
            gradient, state.optimiser_state
        )
        parameters = eqx.apply_updates(fixed, updates)
        targets = optax.incremental_update(
            parameters.critics, state.target_critics, self.target_rate
        )
        return SACState(parameters, targets, optimiser_state), metrics
