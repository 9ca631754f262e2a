"""The result of a fit in which Q has several peaks."""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from qvirl.posterior.action_mixture import ActionMixture
from qvirl.posterior.base import Actions, BasePosterior, Observations
from qvirl.posterior.distributions import Prediction, Sampler
from qvirl.posterior.weights import GaussianWeights, SampledWeights
from qvirl.q.family import action_values
from qvirl.q.linear_q import QBasis, Weights
from qvirl.q.mixture import MixtureQ
from qvirl.storage import storable
from qvirl.support.arrays import map_blocks, to_device
from qvirl.support.compilation import compiled
from qvirl.support.errors import require_level

# Moments and intervals come from this many draws, which are the same at every call.
DRAWS = 200


@dataclass(frozen=True)
class DrawnPrediction(Prediction):
    """It may have several peaks, so its intervals are the draws' quantiles."""

    draws: Float[np.ndarray, "draws n ..."] = field(repr=False)

    @classmethod
    def of(cls, sampler: Sampler) -> "DrawnPrediction":
        draws = sampler(np.random.default_rng(0), DRAWS)
        return cls(draws.mean(0), draws.var(0), sampler, draws)

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, "n ..."], ...]:
        require_level(level)
        return tuple(np.quantile(self.draws, [(1 - level) / 2, (1 + level) / 2], axis=0))


@storable("mixture_posterior")
@dataclass(frozen=True, eq=False, repr=False)
class MixturePosterior(BasePosterior):
    """As a `Posterior`. Its spreads come from the weights alone, with no term for misfit."""

    basis: QBasis
    weights: GaussianWeights | SampledWeights

    def q_value(self, observations: Observations, actions: Actions) -> Prediction:
        states, scaled = self.units.model_pairs(observations, actions)
        return DrawnPrediction.of(
            lambda *how: self.reward_unit * self._draw(states, scaled, *how)[0]
        )

    def best_action(self, observations: Observations) -> Prediction:
        """Where two peaks are nearly level, the draws fall on both, and their mean on neither."""
        states = self.units.model_observations(observations)
        anywhere = np.zeros((len(states), self.basis.network.action_dim), np.float32)
        return DrawnPrediction.of(
            lambda *how: self.units.user_actions(self._draw(states, anywhere, *how)[1])
        )

    def expert_action(self, observations: Observations) -> ActionMixture:
        """At the mean weights. Beta covers held-out errors as well as the expert's noise."""
        mean, states = to_device(self.weights.mean), self.units.model_observations(observations)
        qs = map_blocks(lambda block: _at(self.basis, block, mean), states)
        return ActionMixture.boltzmann(qs, self.beta * self.reward_unit, self.units)

    def act(self, observations: Float[ArrayLike, "*n obs"]) -> Float[np.ndarray, "*n act"]:
        """The highest peak, and never an average of peaks."""
        mean = to_device(self.weights.mean)
        return self.units.act(
            lambda states: np.asarray(_peaks(self.basis, states, mean)), observations
        )

    def _draw(
        self, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator, count: int
    ) -> tuple[Float[np.ndarray, "count n"], Float[np.ndarray, "count n act"]]:
        weights, size = to_device(self.weights.sample(rng, count)), states.shape[1]
        values, peaks = map_blocks(
            lambda z: _read(self.basis, z[:, :size], z[:, size:], weights),
            np.hstack([states, actions]),
        )
        return values.T.astype(float), peaks.swapaxes(0, 1).astype(float)


@compiled
def _at(basis: QBasis, states: Float[ArrayLike, "n obs"], weights: Weights) -> MixtureQ:
    return basis(states)(weights)


@compiled
def _peaks(basis: QBasis, states: Float[ArrayLike, "n obs"], weights: Weights) -> Array:
    return jax.vmap(lambda q: q.peak)(basis(states)(weights))


@compiled
def _read(
    basis: QBasis, states: Any, actions: Any, weights: Float[Array, "count weights"]
) -> tuple[Float[Array, "n count"], Float[Array, "n count act"]]:
    def read(qs: MixtureQ) -> tuple[Array, Array]:
        return action_values(qs, actions), jax.vmap(lambda q: q.peak)(qs)

    return jax.vmap(read, out_axes=1)(jax.vmap(basis(states))(weights))
