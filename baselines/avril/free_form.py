"""A free-form critic for AVRIL: an actor finds its maximum, and sampling its normaliser.

As in the saturating quadratic, an entry at a bound has a mass and any other a density. So the
Boltzmann policy is relative to a measure with a learned atom at each bound.
"""

from dataclasses import replace
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jax.scipy.special import logsumexp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.agents.ddpg import actor_loss
from baselines.avril.q_models import FIRST_VARIANCE, Actions, QModel, States, Values
from baselines.avril.sampled_actions import SampledActions, Samples
from qvirl.cloning.features import Features
from qvirl.data.units import Units
from qvirl.practice.critic import Critic
from qvirl.q.quadratic import log_normal_cdf
from qvirl.storage import storable
from qvirl.support.networks import MLP

# Beta Q is the critic's output times this for each action dimension, so that it can be sharp.
SHARPNESS = 10.0
# The proposal mixes Gaussians about the actor, of these multiples of the expert's spread about it.
PROPOSAL_WIDTHS = (1.0, 2.5)
PREDICTION_SAMPLES = 384


@storable("avril_free_form_q")
class FreeFormModel(QModel):
    critic: Critic
    actor: MLP
    log_spread: Float[Array, " act"]
    log_atoms: Float[Array, " act"]
    beta: float = eqx.field(static=True)
    samples: int = eqx.field(static=True)

    @classmethod
    def init(
        cls, key: PRNGKeyArray, dims: tuple[int, int], features: Features, beta: float, samples: int
    ) -> Self:
        critic_key, actor_key = jax.random.split(key)
        critic = Critic.init(critic_key, *dims, features.hidden, features.activation)
        actor = MLP.init(actor_key, (dims[0], *features.hidden, dims[1]), features.activation)
        log_spread = jnp.full(dims[1], np.log(FIRST_VARIANCE) / 2, jnp.float32)
        return cls(critic, actor, log_spread, log_spread, beta, samples)

    def values(self, states: States, actions: Float[Array, "*samples n act"]) -> Array:
        return SHARPNESS * actions.shape[-1] / self.beta * self.critic(states, actions)

    def best_values(self, states: States) -> Values:
        return self.values(states, stop_gradient(self.locations(states)))

    def locations(self, states: States) -> Actions:
        return jnp.tanh(self.actor(states))

    def log_likelihoods(
        self, states: States, actions: Actions, beta: Scalar, key: PRNGKeyArray
    ) -> Values:
        """The given action counts as one more sample, as in noise-contrastive ranking. That keeps
        the estimate bounded and the fit consistent, but few samples flatter a poor model."""
        samples = jnp.concatenate([actions[None], self.propose(states, key)])
        energies = self.energies(states, samples, beta)
        log_proposal = self.log_proposal(states, samples)
        return energies[0] - logsumexp(energies - log_proposal, axis=0) + jnp.log(len(samples))

    def energies(self, states: States, samples: Samples, beta: Scalar) -> Float[Array, "samples n"]:
        """The policy's log density, up to its normaliser."""
        return beta * self.values(states, samples) + (jnp.abs(samples) >= 1) @ self.log_atoms

    def propose(self, states: States, key: PRNGKeyArray) -> Samples:
        """As many samples from each of the proposal's Gaussians, clipped."""
        centres, sds = self._components(states)
        each = -(-self.samples // len(centres))
        noise = jax.random.normal(key, (each, *centres.shape), centres.dtype)
        return jnp.clip(centres + sds * noise, -1, 1).reshape(-1, *centres.shape[1:])

    def log_proposal(self, states: States, samples: Samples) -> Float[Array, "samples n"]:
        centres, sds = self._components(states)
        inside = -(((samples[:, None] - centres) / sds) ** 2) / 2 - jnp.log(
            sds * np.sqrt(2 * np.pi)
        )
        below, above = (log_normal_cdf((side * centres - 1) / sds) for side in (-1, 1))
        each = jnp.where(
            samples[:, None] <= -1, below, jnp.where(samples[:, None] >= 1, above, inside)
        )
        return logsumexp(each.sum(-1), axis=1) - jnp.log(len(centres))

    def _components(self, states: States) -> tuple[Samples, Float[Array, "components 1 act"]]:
        """The last covers the whole box, so that the critic is held down everywhere."""
        peak, spread = stop_gradient((self.locations(states), jnp.exp(self.log_spread)))
        centres = [peak] * len(PROPOSAL_WIDTHS) + [jnp.zeros_like(peak)]
        sds = [width * spread for width in PROPOSAL_WIDTHS] + [jnp.full_like(spread, 0.7)]
        return jnp.stack(centres), jnp.stack(sds)[:, None]

    def squared_weights(self) -> Scalar:
        return self.critic.squared_weights()

    def helper_loss(self, states: States, expert_actions: Actions) -> Scalar:
        """The actor climbs the critic, and the proposal's spread fits the expert's about it."""
        errors = expert_actions - stop_gradient(self.locations(states[: len(expert_actions)]))
        spread_loss = jnp.mean(
            (errors**2 + 1e-4) * jnp.exp(-2 * self.log_spread) / 2 + self.log_spread
        )
        climbing = actor_loss(self.actor, stop_gradient(self.critic), states)
        return climbing - stop_gradient(climbing) + spread_loss

    def for_prediction(self) -> Self:
        return replace(self, samples=PREDICTION_SAMPLES)

    def boltzmann(
        self, states: Float[np.ndarray, "n obs"], beta: float, units: Units
    ) -> SampledActions:
        return SampledActions(self.for_prediction(), states, beta, units)
