"""The result of a fit to continuous actions."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import ArrayLike, Float

from qvirl.posterior.base import Actions, BasePosterior, Observations
from qvirl.posterior.distributions import ActionDistribution, ActionPrediction, Prediction
from qvirl.posterior.q_process import QProcess
from qvirl.storage import storable


@storable("posterior")
@dataclass(frozen=True, eq=False, repr=False)
class Posterior(BasePosterior):
    """Distributions over the reward, Q and the expert's actions, all in the user's units.

    `beta` is the likelihood's, as given or as estimated. It covers the network's misfit as well as
    the expert's noise, and `noise_beta` is the larger value that would give the noise alone.
    """

    q_process: QProcess
    noise_beta: float

    def q_value(self, observations: Observations, actions: Actions) -> Prediction:
        states, scaled = self.units.model_pairs(observations, actions)
        q, unit = self.q_process, self.reward_unit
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
        distribution = self._actions(moments.location, moments.covariance)
        return ActionPrediction(
            *distribution.moments(),
            lambda rng, count: self.units.user_actions(
                q.sample(states, moments.location, moments.misfit, rng, count).locations
            ),
            distribution,
        )

    def expert_action(self, observations: Observations) -> ActionDistribution:
        """The predictive distribution of the expert's next action, its own noise included."""
        moments = self.q_process.moments(self.units.model_observations(observations))
        noise = moments.inverse_curvature / (self.noise_beta * self.reward_unit)
        return self._actions(moments.location, moments.covariance + noise)

    def act(self, observations: Float[ArrayLike, "*n obs"]) -> Float[np.ndarray, "*n act"]:
        """The apprentice's action, for a batch of observations or a single one."""
        return self.units.act(self.q_process.location, observations)

    def _actions(self, location: np.ndarray, covariance: np.ndarray) -> ActionDistribution:
        censored = self.q_process.censored
        return ActionDistribution(location, covariance, self.units, censored)
