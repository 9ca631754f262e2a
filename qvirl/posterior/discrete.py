"""What a posterior says of a Q-function over discrete actions, in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int
from scipy.special import log_softmax, logsumexp

from qvirl.data.discrete_actions import Choices, as_indices
from qvirl.data.units import Units
from qvirl.posterior.distributions import Actions, Observations, Prediction
from qvirl.posterior.greedy import CompiledPolicy, greedy_policy
from qvirl.posterior.weights import WeightDistribution
from qvirl.q.linear_q import QBasis
from qvirl.storage import storable
from qvirl.support.arrays import in_blocks, require_same_length, to_device
from qvirl.support.compilation import compiled

# Probabilities are averages over this many draws, which are the same at every call.
DRAWS = 1000


@storable("discrete_q_posterior")
@dataclass(frozen=True, eq=False, repr=False)
class DiscreteQPosterior:
    """Actions are indices. `unit` is the size of the model's unit of Q in the user's."""

    units: Units
    unit: float
    noise_beta: float
    basis: QBasis
    weights: WeightDistribution

    @property
    def action_count(self) -> int:
        return self.basis.network.action_dim

    def q_value(self, observations: Observations, actions: Actions) -> Prediction:
        states = self.units.model_observations(observations)
        chosen = as_indices("actions", np.atleast_1d(actions), self.action_count)
        require_same_length(observations=states, actions=chosen)

        def values(weights: Float[np.ndarray, "count weights"]) -> Float[np.ndarray, "count n"]:
            return self._q_tables(states, weights)[np.arange(len(states)), :, chosen].T

        # Q is linear in the weights, so each column of their root adds its own variance.
        mean = values(self.weights.mean[None])[0]
        variance = ((values(self.weights.mean + self.weights.scale.T) - mean) ** 2).sum(0)
        return Prediction(mean, variance, lambda rng, n: values(self.weights.sample(rng, n)))

    def best_action(self, observations: Observations) -> Choices:
        """The probability that each action has the highest Q."""
        winners = self._drawn_tables(observations).argmax(2)
        # Half a draw each keeps an action that never won from being called impossible.
        wins = (winners[..., None] == np.arange(self.action_count)).sum(1) + 0.5
        return Choices(np.log(wins / wins.sum(1, keepdims=True)))

    def expert_action(self, observations: Observations) -> Choices:
        """The predictive distribution of the expert's next action, its own noise included."""
        policies = log_softmax(self.noise_beta * self._drawn_tables(observations), axis=2)
        return Choices(logsumexp(policies, axis=1) - np.log(DRAWS))

    def act(self, observations: Float[ArrayLike, "*n obs"]) -> Int[np.ndarray, "*n"]:
        """The action of highest mean Q, for a batch of observations or a single one."""
        return self.units.choose(self._peaks, observations)

    @cached_property
    def _peaks(self) -> CompiledPolicy:
        return greedy_policy(self.basis, self.weights.mean)

    def _drawn_tables(self, observations: Observations) -> Float[np.ndarray, "n draws act"]:
        draws = self.weights.sample(np.random.default_rng(0), DRAWS)
        return self._q_tables(self.units.model_observations(observations), draws)

    def _q_tables(
        self, states: Float[np.ndarray, "n obs"], weights: Float[np.ndarray, "count weights"]
    ) -> Float[np.ndarray, "n count act"]:
        draws = to_device(weights)
        tables = [_q_tables(self.basis, block, draws) for block in in_blocks(states)]
        return self.unit * np.concatenate(tables, dtype=np.float64)[: len(states)]


@compiled
def _q_tables(
    basis: QBasis, states: Float[ArrayLike, "n obs"], weights: Float[Array, "count weights"]
) -> Float[Array, "n count act"]:
    qs = jax.vmap(basis(states), out_axes=1)(weights)
    return qs.value[..., None] + qs.advantages
