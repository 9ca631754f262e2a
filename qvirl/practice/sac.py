"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.practice.actors import in_numpy
from qvirl.practice.controls import BoxControls
from qvirl.practice.critic import Critics, action_values, init_critics
from qvirl.practice.learner import Metrics, RateScales, Trained, with_first_outputs
from qvirl.practice.replay import Batch, cloning_loss, td_target
from qvirl.practice.rollouts import Act, Actions, Observations
from qvirl.support.arrays import largest
from qvirl.support.errors import InputError, require_count, require_discount, require_positive
from qvirl.support.networks import MLP

LOG_STD_RANGE = (-10.0, 2.0)
# The sd, before the tanh, of a policy that starts from a clone.
CLONE_STD = 0.2


class Parameters(NamedTuple):
    actor: MLP
    critics: Critics
    log_temperature: Scalar


class SACState(NamedTuple):
    trained: Trained
    target_critics: Critics


def sample_action(
    outputs: Float[Array, "*batch 2*act"], key: PRNGKeyArray
) -> tuple[Float[Array, "*batch act"], Float[Array, "*batch"]]:
    """Draw from an actor's tanh-squashed Gaussian, with the draw's log density."""
    mean, log_std = jnp.split(outputs, 2, axis=-1)
    log_std = jnp.clip(log_std, *LOG_STD_RANGE)
    noise = jax.random.normal(key, mean.shape, mean.dtype)
    unsquashed = mean + jnp.exp(log_std) * noise
    log_tanh_slope = 2 * (math.log(2) - unsquashed - jax.nn.softplus(-2 * unsquashed))
    log_density = jax.scipy.stats.norm.logpdf(noise) - log_std - log_tanh_slope
    return jnp.tanh(unsquashed), log_density.sum(-1)


@dataclass(frozen=True)
class SAC:
    """The agent's settings and its pure steps. Actions are in [-1, 1].

    `target_entropy` is for each action dimension. Without `backup_entropy`, the critics value the
    reward alone. The actor learns from one row of each batch in every `actor_stride`.
    """

    controls: ClassVar = BoxControls

    actor_width: int
    critic_width: int
    learning_rate: float
    gamma: float
    tau: float
    layer_norm: bool = False
    initial_temperature: float = 1.0
    target_entropy: float = -1.0
    backup_entropy: bool = True
    actor_stride: int = 1

    def __post_init__(self) -> None:
        require_count(
            actor_width=self.actor_width,
            critic_width=self.critic_width,
            actor_stride=self.actor_stride,
        )
        require_positive(
            learning_rate=self.learning_rate,
            tau=self.tau,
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

    def explorer(self, state: SACState, rng: np.random.Generator) -> Act:
        actor = in_numpy(state.trained.parameters.actor)

        def act(observations: Observations) -> Actions:
            mean, log_std = actor(observations).reshape(len(observations), 2, -1).swapaxes(0, 1)
            noise = rng.standard_normal(mean.shape)
            return np.tanh(mean + np.exp(log_std.clip(*LOG_STD_RANGE)) * noise)

        return act

    def greedy_network(self, state: SACState) -> MLP:
        """The actor without its standard-deviation outputs."""
        actor = state.trained.parameters.actor
        return actor.first_outputs(len(actor.biases[-1]) // 2)

    def with_greedy_network(self, state: SACState, network: MLP) -> SACState:
        parameters = state.trained.parameters
        actor = with_first_outputs(parameters.actor, network, math.log(CLONE_STD))
        return state._replace(trained=Trained.start(parameters._replace(actor=actor)))

    def target(self, state: SACState, batch: Batch, key: PRNGKeyArray) -> Float[Array, " batch"]:
        actor, _, log_temperature = state.trained.parameters
        actions, log_density = sample_action(actor(batch.next_observations), key)
        q = action_values(state.target_critics, batch.next_observations, actions).min(0)
        entropy_bonus = -jnp.exp(log_temperature) * log_density if self.backup_entropy else 0
        return td_target(batch, q + entropy_bonus, self.gamma)

    def update(
        self, state: SACState, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[SACState, Metrics]:
        next_key, action_key = jax.random.split(key)
        fixed = state.trained.parameters
        temperature = jnp.exp(fixed.log_temperature)
        target = self.target(state, batch, next_key)
        states = batch.observations[:: self.actor_stride]

        def total_loss(free: Parameters) -> tuple[Scalar, Metrics]:
            # Each term reads its own part of `free` and the rest from `fixed`.
            q = action_values(free.critics, batch.observations, batch.actions)
            critic_loss = jnp.mean((q - target) ** 2)
            actions, log_density = sample_action(free.actor(states), action_key)
            actor_q = -largest(-action_values(fixed.critics, states, actions).T)
            actor_loss = jnp.mean(temperature * log_density - actor_q)
            actor_loss += cloning_loss(batch, free.actor)
            entropy = -jax.lax.stop_gradient(log_density.mean())
            temperature_loss = free.log_temperature * (
                entropy - self.target_entropy * actions.shape[-1]
            )
            metrics = {"critic_loss": critic_loss, "actor_loss": actor_loss, "entropy": entropy}
            return critic_loss + actor_loss + temperature_loss, metrics

        gradient, metrics = jax.grad(total_loss, has_aux=True)(fixed)
        critic_rate, actor_rate = (scale * self.learning_rate for scale in scales)
        rates = Parameters._make((actor_rate, critic_rate, critic_rate))
        trained = state.trained.step(gradient, rates)
        targets = optax.incremental_update(
            trained.parameters.critics, state.target_critics, self.tau
        )
        return SACState(trained, targets), metrics
