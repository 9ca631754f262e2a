"""What AVRIL returns, in the user's units."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Float

from baselines.avril.objective import RewardEncoder
from baselines.avril.q_models import DiscreteModel, QModel
from baselines.contract import Actions, Observations
from qvirl.data.discrete_actions import one_hot
from qvirl.data.units import Units
from qvirl.posterior.distributions import Prediction
from qvirl.storage import storable
from qvirl.support.arrays import to_device


@storable("avril_posterior")
@dataclass(frozen=True, eq=False)
class AVRILPosterior:
    """`predictive_beta` is the one that best predicted held-out actions."""

    units: Units
    q: QModel
    encoder: RewardEncoder
    predictive_beta: float
    diagnostics: dict[str, float]

    def act(self, observations: Observations) -> Actions:
        follow = self.units.choose if isinstance(self.q, DiscreteModel) else self.units.act
        return follow(lambda states: np.asarray(_locations(self.q, states)), observations)

    def expert_action(self, observations: Observations) -> Any:
        states = self.units.model_observations(observations)
        return self.q.boltzmann(states, self.predictive_beta, self.units)

    def reward(self, observations: Observations, actions: Actions) -> Prediction:
        """Independent at each step."""
        if isinstance(self.q, DiscreteModel):
            actions = one_hot(actions, len(self.units.actions.scale))
        states, scaled = self.units.model_pairs(observations, actions)
        mean, sd = np.asarray(
            _rewards(self.encoder, to_device(states), to_device(scaled)), np.float64
        )
        return Prediction.independent(mean, sd)


_rewards = eqx.filter_jit(RewardEncoder.__call__)


@eqx.filter_jit
def _locations(q: QModel, states: Float[ArrayLike, "n obs"]) -> Float[ArrayLike, "n act"]:
    return q.locations(jnp.asarray(states))
