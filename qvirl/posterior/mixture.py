"""What a posterior says of a Q-function with several peaks, in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from qvirl.data.units import Units
from qvirl.posterior.action_mixture import ActionMixture
from qvirl.posterior.distributions import Actions, DrawnPrediction, Observations, Prediction
from qvirl.posterior.greedy import CompiledPolicy, greedy_policy
from qvirl.posterior.weights import WeightDistribution
from qvirl.q.family import action_values
from qvirl.q.linear_q import QBasis, Weights
from qvirl.q.mixture import MixtureQ
from qvirl.storage import storable
from qvirl.support.arrays import map_blocks, to_device
from qvirl.support.compilation import compiled


@storable("mixture_q_posterior")
@dataclass(frozen=True, eq=False, repr=False)
class MixtureQPosterior:
    """Its spreads come from the weights alone. `unit` is the model's unit of Q in the user's."""

    units: Units
    unit: float
    noise_beta: float
    basis: QBasis
    weights: WeightDistribution

    def q_value(self, observations: Observations, actions: Actions) -> Prediction:
        states, scaled = self.units.model_pairs(observations, actions)
        return DrawnPrediction.of(lambda *how: self.unit * self._draw(states, scaled, *how)[0])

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
        return ActionMixture.boltzmann(qs, self.noise_beta * self.unit, self.units)

    def act(self, observations: Float[ArrayLike, "*n obs"]) -> Float[np.ndarray, "*n act"]:
        """The highest peak, and never an average of peaks."""
        return self.units.act(self._peaks, observations)

    @cached_property
    def _peaks(self) -> CompiledPolicy:
        return greedy_policy(self.basis, self.weights.mean)

    def _draw(
        self,
        states: Float[np.ndarray, "n obs"],
        actions: Float[np.ndarray, "n act"],
        rng: np.random.Generator,
        count: int,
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
def _read(
    basis: QBasis, states: Any, actions: Any, weights: Float[Array, "count weights"]
) -> tuple[Float[Array, "n count"], Float[Array, "n count act"]]:
    def read(qs: MixtureQ) -> tuple[Array, Array]:
        return action_values(qs, actions), jax.vmap(lambda q: q.peak)(qs)

    return jax.vmap(read, out_axes=1)(jax.vmap(basis(states))(weights))
