"""What the published QVIRL returns, in the user's units."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int
from scipy.special import log_softmax

from baselines.contract import Actions, Observations
from baselines.published.encoder import Encoder, Steps, joint_covariance
from baselines.published.heads import DiscreteHead, QuadraticHead, Term, correlation
from qvirl import Transitions
from qvirl.data.discrete_actions import Choices, with_one_hot_actions
from qvirl.data.forms import Form
from qvirl.data.units import Units
from qvirl.posterior.distributions import ActionDistribution, ActionPrediction, Prediction
from qvirl.q.gaussian import log_choice_probabilities
from qvirl.storage import storable
from qvirl.support.randomness import correlated_noise

# An expert this rational takes the best action, so its choices are the best action's posterior.
FLAWLESS_BETA = 1e4


@dataclass(frozen=True, eq=False)
class _KernelPosterior:
    """`beta` is in model units."""

    units: Units
    reward_unit: float
    encoder: Encoder
    beta: float
    gamma: float

    def implied_reward(self, steps: Transitions) -> Prediction:
        if self.encoder.form == Form.DISCRETE:
            steps = with_one_hot_actions(steps, self.encoder.action_dim)
        terms, variance = _rewards(self.encoder, Steps.of(self.units.to_model(steps), self.gamma))
        unit = self.reward_unit
        mean = unit * np.asarray(terms.mean, float)

        def sample(rng: np.random.Generator, count: int) -> Float[np.ndarray, "count n"]:
            return mean + unit * correlated_noise(np.asarray(joint_covariance(terms)), rng, count)

        return Prediction(mean, unit**2 * np.asarray(variance, float).clip(0), sample)


@storable("kernel_discrete_posterior")
@dataclass(frozen=True, eq=False)
class KernelDiscretePosterior(_KernelPosterior):
    def act(self, observations: Observations) -> Int[np.ndarray, "*n"]:
        return self.units.choose(lambda states: _heads(self.encoder, states).means, observations)

    def expert_action(self, observations: Observations) -> Choices:
        return self._choices(observations, self.beta)

    def best_action(self, observations: Observations) -> Choices:
        return self._choices(observations, FLAWLESS_BETA)

    def _choices(self, observations: Observations, beta: float) -> Choices:
        heads = _heads(self.encoder, self.units.model_observations(observations))
        return Choices(log_softmax(np.asarray(_log_choices(heads, beta), np.float64), axis=1))


@storable("kernel_quadratic_posterior")
@dataclass(frozen=True, eq=False)
class KernelQuadraticPosterior(_KernelPosterior):
    def act(self, observations: Observations) -> Actions:
        return self.units.act(
            lambda states: np.asarray(_shifts(_heads(self.encoder, states))[0]), observations
        )

    def expert_action(self, observations: Observations) -> ActionDistribution:
        heads = _heads(self.encoder, self.units.model_observations(observations))
        location, covariance, curvature = (np.asarray(x, np.float64) for x in _shifts(heads))
        return self._actions(location, covariance + np.linalg.inv(self.beta * curvature))

    def best_action(self, observations: Observations) -> Prediction:
        heads = _heads(self.encoder, self.units.model_observations(observations))
        location, covariance, _ = (np.asarray(x, np.float64) for x in _shifts(heads))

        def sample(rng: np.random.Generator, count: int) -> Float[np.ndarray, "count n act"]:
            joint = np.asarray(correlation(jnp.concatenate(heads.embeddings[:, 1:])))
            noise = correlated_noise(joint, rng, count).reshape(count, *location.shape)
            return self.units.user_actions(location + np.asarray(heads.sds[:, 1:]) * noise)

        distribution = self._actions(location, covariance)
        return ActionPrediction(*distribution.moments(), sample, distribution)

    def _actions(self, location: np.ndarray, covariance: np.ndarray) -> ActionDistribution:
        censored = self.encoder.form == Form.SATURATING
        return ActionDistribution(location, covariance, self.units, censored)


@eqx.filter_jit
def _heads(encoder: Encoder, states: Float[ArrayLike, "n obs"]) -> Any:
    return encoder(jnp.asarray(states))


@eqx.filter_jit
def _rewards(encoder: Encoder, steps: Steps) -> tuple[Term, Float[Array, " n"]]:
    def variance(term: Term) -> Array:
        return term.loadings @ correlation(term.embeddings) @ term.loadings + term.extra_variance

    terms = encoder.reward_terms(steps)
    return terms, jax.vmap(variance)(terms)


@eqx.filter_jit
def _log_choices(heads: DiscreteHead, beta: float) -> Float[Array, "n actions"]:
    return jax.vmap(lambda head: log_choice_probabilities(head.means, head.covariance, beta))(heads)


@eqx.filter_jit
def _shifts(heads: QuadraticHead) -> tuple[Array, Array, Array]:
    """mu's mean and covariance, and P."""
    return jax.vmap(lambda h: (h.q.location, h.covariance[1:, 1:], h.q.curvature))(heads)
