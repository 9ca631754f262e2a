"""The result of a fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import ArrayLike, Float, PRNGKeyArray

from qvirl.arrays import as_rows, require_same_length
from qvirl.errors import InputError
from qvirl.forms import Form
from qvirl.posterior.callables import with_callables, without_callables
from qvirl.posterior.distributions import ActionDistribution, ActionPrediction, Prediction
from qvirl.posterior.q_process import QProcess
from qvirl.posterior.reward import RewardProcess
from qvirl.priors import GPPrior
from qvirl.randomness import numpy_generator
from qvirl.storage import load_model, save_model, storable
from qvirl.units import Units

Observations = Float[ArrayLike, "n obs"]
Actions = Float[ArrayLike, "n act"]


@storable("posterior")
@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Distributions over the reward, Q and the expert's actions, all in the user's units.

    `beta` is the likelihood's, as given or as estimated. It covers the network's misfit as well as
    the expert's noise, and `noise_beta` is the larger value that would give the noise alone.
    """

    units: Units
    reward_unit: float
    reward_process: RewardProcess
    q_process: QProcess
    beta: float
    noise_beta: float
    gamma: float
    diagnostics: dict[str, float]

    def reward(self, observations: Observations, actions: Actions) -> Prediction:
        return self.reward_process(self._inputs(observations, actions))

    def sample_reward_function(
        self, key: PRNGKeyArray
    ) -> Callable[[Observations, Actions], Float[np.ndarray, " n"]]:
        """One reward from the posterior, which can be evaluated anywhere, any number of times."""
        function = self.reward_process.draw(numpy_generator(key))
        return lambda observations, actions: function(self._inputs(observations, actions))

    def q_value(self, observations: Observations, actions: Actions) -> Prediction:
        states, scaled = (
            self.units.model_observations(observations),
            self.units.model_actions(actions),
        )
        require_same_length(observations=states, actions=scaled)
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

    def save(self, folder: str | Path) -> None:
        save_model(replace(self, reward_process=without_callables(self.reward_process)), folder)

    def _inputs(self, observations: Observations, actions: Actions) -> Float[np.ndarray, "n z"]:
        observations = as_rows("observations", observations, len(self.units.observations.scale))
        actions = as_rows("actions", actions, len(self.units.actions.scale))
        require_same_length(observations=observations, actions=actions)
        return np.hstack([observations, self.units.clip(actions)])

    def _actions(self, location: np.ndarray, covariance: np.ndarray) -> ActionDistribution:
        censored = self.q_process.basis.network.form == Form.SATURATING
        return ActionDistribution(location, covariance, self.units, censored)


def load(folder: str | Path, prior: GPPrior | None = None) -> Posterior:
    """Open a saved posterior. A user's own mean or kernel must be passed again in `prior`."""
    posterior = load_model(folder)
    if not isinstance(posterior, Posterior):
        raise InputError(f"{folder} holds a {type(posterior).__name__}, not a posterior")
    return replace(posterior, reward_process=with_callables(posterior.reward_process, prior))
