"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.agents.controls import BoxControls
from baselines.agents.critic import Critics, action_values, init_critics
from baselines.agents.learner import Metrics, Trained
from baselines.agents.replay import Batch, td_target
from qvirl.support.arrays import largest
from qvirl.support.errors import InputError, require_count, require_discount, require_positive
from qvirl.support.networks import MLP

LOG_STD_RANGE = (-10.0, 2.0)


class Parameters(NamedTuple):
    actor: MLP
    critics: Critics
    log_temperature: Scalar


class SACState(NamedTuple):
    trained: Trained
    target_critics: Critics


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


@dataclass(frozen=True)
class SAC:
    """The agent's settings and its pure steps. Actions are in [-1, 1]."""

    controls: ClassVar = BoxControls

    actor_width: int
    critic_width: int
    learning_rate: float
    gamma: float
    target_rate: float
    layer_norm: bool = False
    initial_temperature: float = 1.0
    target_entropy: float = -1.0

    def __post_init__(self) -> None:
        require_count(actor_width=self.actor_width, critic_width=self.critic_width)
        require_positive(
            learning_rate=self.learning_rate,
            target_rate=self.target_rate,
            initial_temperature=self.initial_temperature,
        )
        require_discount(gamma=self.gamma)
        if not (isinstance(self.target_entropy, Real) and self.target_entropy < math.log(2)):
            raise InputError(
                "target_entropy must be below log 2, that of a uniform action, "
                f"got {self.target_entropy!r}"
            )

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> SACState:
        actor_key, critic_key = jax.random.split(key)
        dims, width = (observation_dim, action_dim), self.actor_width
        actor = MLP.init(actor_key, (observation_dim, width, width, 2 * action_dim), "relu")
        critics = init_critics(critic_key, 2, dims, self.critic_width, self.layer_norm)
        log_temperature = jnp.float32(math.log(self.initial_temperature))
        return SACState(Trained.start(Parameters(actor, critics, log_temperature)), critics)

    def explore(
        self, state: SACState, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]:
        return sample_action(state.trained.parameters.actor, observation, key)[0]

    def greedy_network(self, state: SACState) -> MLP:
        """The actor without its standard-deviation outputs."""
        actor = state.trained.parameters.actor
        return actor.first_outputs(len(actor.biases[-1]) // 2)

    def target(self, state: SACState, batch: Batch, key: PRNGKeyArray) -> Float[Array, " batch"]:
        actor, _, log_temperature = state.trained.parameters
        actions, log_density = sample_action(actor, batch.next_observations, key)
        q = action_values(state.target_critics, batch.next_observations, actions).min(0)
        return td_target(batch, q - jnp.exp(log_temperature) * log_density, self.gamma)

    def update(
        self, state: SACState, batch: Batch, key: PRNGKeyArray, pace: Scalar
    ) -> tuple[SACState, Metrics]:
        next_key, action_key = jax.random.split(key)
        fixed = state.trained.parameters
        temperature = jnp.exp(fixed.log_temperature)
        target = self.target(state, batch, next_key)

        def total_loss(free: Parameters) -> tuple[Scalar, Metrics]:
            # Each term reads its own part of `free` and the rest from `fixed`.
            q = action_values(free.critics, batch.observations, batch.actions)
            critic_loss = jnp.mean((q - target) ** 2)
            actions, log_density = sample_action(free.actor, batch.observations, action_key)
            actor_q = -largest(-action_values(fixed.critics, batch.observations, actions).T)
            actor_loss = jnp.mean(temperature * log_density - actor_q)
            entropy = -jax.lax.stop_gradient(log_density.mean())
            temperature_loss = free.log_temperature * (
                entropy - self.target_entropy * actions.shape[-1]
            )
            metrics = {"critic_loss": critic_loss, "actor_loss": actor_loss, "entropy": entropy}
            return critic_loss + actor_loss + temperature_loss, metrics

        gradient, metrics = jax.grad(total_loss, has_aux=True)(fixed)
        trained = state.trained.step(gradient, pace * self.learning_rate)
        targets = optax.incremental_update(
            trained.parameters.critics, state.target_critics, self.target_rate
        )
        return SACState(trained, targets), metrics
