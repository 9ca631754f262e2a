"""What a posterior says of a quadratic Q-function, in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import ArrayLike, Float

from qvirl.data.units import Units
from qvirl.posterior.distributions import (
    ActionDistribution,
    ActionPrediction,
    Actions,
    Observations,
    Prediction,
    TruncatedActions,
)
from qvirl.posterior.greedy import CompiledPolicy, greedy_policy
from qvirl.posterior.q_process import QProcess
from qvirl.storage import storable


@storable("quadratic_q_posterior")
@dataclass(frozen=True, eq=False, repr=False)
class QuadraticQPosterior:
    """`unit` is the size of the model's unit of Q in the user's."""

    units: Units
    unit: float
    q_process: QProcess
    noise_beta: float

    def q_value(self, observations: Observations, actions: Actions) -> Prediction:
        states, scaled = self.units.model_pairs(observations, actions)
        q, unit = self.q_process, self.unit
        moments = q.moments(states, scaled)
        return Prediction(
            unit * moments.value,
            unit**2 * moments.value_variance,
            lambda rng, count: unit * q.sample(states, scaled, moments.misfit, rng, count).values,
        )

    def best_action(self, observations: Observations) -> Prediction:
        """The action that maximises Q: what the expert would do with no noise."""
        states, q = self.units.model_observations(observations), self.q_process
        moments = q.moments(states)
        distribution = ActionDistribution(
            moments.location, moments.covariance, self.units, q.censored
        )
        return ActionPrediction(
            *distribution.moments(),
            lambda rng, count: self.units.user_actions(
                q.sample(states, moments.location, moments.misfit, rng, count).locations
            ),
            distribution,
        )

    def expert_action(self, observations: Observations) -> ActionDistribution:
        """The predictive distribution of the expert's next action, its own noise included."""
        q = self.q_process
        moments = q.moments(self.units.model_observations(observations))
        covariance = moments.covariance + moments.inverse_curvature / (self.noise_beta * self.unit)
        kind = TruncatedActions if q.truncated else ActionDistribution
        return kind(moments.location, covariance, self.units, q.censored)

    def act(self, observations: Float[ArrayLike, "*n obs"]) -> Float[np.ndarray, "*n act"]:
        """The best action at the mean weights, for a batch of observations or a single one."""
        return self.units.act(self._peaks, observations)

    @cached_property
    def _peaks(self) -> CompiledPolicy:
        return greedy_policy(self.q_process.basis, self.q_process.weights.mean)
