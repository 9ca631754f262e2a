"""Behaviour cloning, with the network, the tuning and the error bars that QVIRL starts from."""

from dataclasses import dataclass

import jax
import numpy as np

from baselines.contract import Actions, Observations, Task
from qvirl import Cloning, Features, Transitions
from qvirl.cloning.clone import Clone, fit_clone
from qvirl.forms import Form
from qvirl.posterior.distributions import ActionDistribution
from qvirl.progress import Progress
from qvirl.storage import storable
from qvirl.units import Bounds, Units


@storable("cloned_policy")
@dataclass(frozen=True, eq=False)
class ClonedPolicy:
    units: Units
    clone: Clone

    def act(self, observations: Observations) -> Actions:
        return self.units.act(self.clone.location, observations)

    def expert_action(self, observations: Observations) -> ActionDistribution:
        states = self.units.model_observations(observations)
        location = self.clone.location(states)
        variance = self.clone.errors.noise + self.clone.misfit(states, location)
        covariance = variance[..., None] * np.eye(variance.shape[1])
        return ActionDistribution(
            location, covariance, self.units, self.clone.form == Form.SATURATING
        )


@dataclass(frozen=True)
class BehaviourCloning:
    name: str = "bc"
    features: Features = Features()
    form: str = Form.SATURATING
    cloning: Cloning = Cloning()

    def fit(self, task: Task) -> ClonedPolicy:
        return self.clone(task.demos, task.action_bounds, task.seed, task.progress)

    def clone(
        self, demos: Transitions, action_bounds: Bounds | None, seed: int, progress: Progress
    ) -> ClonedPolicy:
        units = Units.from_data(demos, demos[:0], action_bounds)
        form = Form.choose(self.form, bounded=units.box is not None)
        key = jax.random.key(seed)
        clone = fit_clone(units.to_model(demos), self.features, form, self.cloning, key, progress)
        return ClonedPolicy(units, clone)
