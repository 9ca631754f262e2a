"""What a posterior offers whatever its actions are: rewards, diagnostics and saving."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import ArrayLike, Float, PRNGKeyArray

from qvirl.data.units import Units
from qvirl.posterior.callables import without_callables
from qvirl.posterior.distributions import Prediction
from qvirl.posterior.reward import RewardProcess
from qvirl.storage import save_model
from qvirl.support.arrays import as_rows, require_same_length
from qvirl.support.randomness import numpy_generator

Observations = Float[ArrayLike, "n obs"]
Actions = Float[ArrayLike, "n act"]


@dataclass(frozen=True, eq=False, repr=False)
class BasePosterior:
    units: Units
    reward_unit: float
    reward_process: RewardProcess
    beta: float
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

    def reward_chains(
        self, observations: Observations, actions: Actions
    ) -> Float[np.ndarray, "chains draws n"]:
        """ValueWalk's reward in each draw, less the independent part that stays at the prior."""
        return self.reward_process.chains(self._inputs(observations, actions))

    def save(self, folder: str | Path) -> None:
        save_model(replace(self, reward_process=without_callables(self.reward_process)), folder)

    def _prior_actions(self, actions: Actions) -> Float[np.ndarray, "n act"]:
        """The actions as the prior is given them."""
        return self.units.clip(as_rows("actions", actions, len(self.units.actions.scale)))

    def _inputs(self, observations: Observations, actions: Actions) -> Float[np.ndarray, "n z"]:
        observations = as_rows("observations", observations, len(self.units.observations.scale))
        actions = self._prior_actions(actions)
        require_same_length(observations=observations, actions=actions)
        return np.hstack([observations, actions])
