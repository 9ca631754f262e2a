"""What is left of a posterior that had no prior on the reward: its actions."""

from dataclasses import dataclass

from baselines.contract import Actions, Observations
from qvirl import Posterior
from qvirl.posterior.distributions import ActionDistribution, Prediction
from qvirl.storage import storable

OF_THE_POLICY = "beta", "weight_decay", "noise_share", "two_peak_evidence", "elbo_gain"


@storable("actions_only")
@dataclass(frozen=True, eq=False)
class ActionsOnly:
    """Nothing ties V down without the prior, so Q implies no reward worth measuring."""

    posterior: Posterior

    @property
    def diagnostics(self) -> dict[str, float]:
        return {k: v for k, v in self.posterior.diagnostics.items() if k in OF_THE_POLICY}

    def act(self, observations: Observations) -> Actions:
        return self.posterior.act(observations)

    def best_action(self, observations: Observations) -> Prediction:
        return self.posterior.best_action(observations)

    def expert_action(self, observations: Observations) -> ActionDistribution:
        return self.posterior.expert_action(observations)
