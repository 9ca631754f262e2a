"""Behaviour cloning, with the network, the tuning and the error bars that QVIRL starts from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jaxtyping import Int

from baselines.contract import Actions, Observations, Task
from qvirl import Cloning, Features, Transitions
from qvirl.cloning.classifier import Classifier, fit_classifier
from qvirl.cloning.clone import Clone, fit_clone
from qvirl.cloning.regression import predict
from qvirl.cloning.validation import CrossValidation
from qvirl.data.bounds import Bounds
from qvirl.data.discrete_actions import Choices
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.data.units import Units, encode_actions
from qvirl.posterior.distributions import ActionDistribution
from qvirl.storage import storable
from qvirl.support.progress import Progress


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


@storable("cloned_choices")
@dataclass(frozen=True, eq=False)
class ClonedChoices:
    units: Units
    classifier: Classifier

    def act(self, observations: Observations) -> Int[np.ndarray, "*n"]:
        return self.units.choose(self.classifier.log_probabilities, observations)

    def expert_action(self, observations: Observations) -> Choices:
        return Choices(
            self.classifier.log_probabilities(self.units.model_observations(observations))
        )


AnyClone = ClonedPolicy | ClonedChoices


@dataclass(frozen=True)
class BehaviourCloning:
    name: str = "bc"
    features: Features = Features()
    form: str = Form.SATURATING
    cloning: Cloning = Cloning()

    def fit(self, task: Task) -> AnyClone:
        return self.clone(
            task.demos, task.action_bounds, task.seed, task.progress, task.action_count
        )

    def clone(
        self,
        demos: Transitions,
        action_bounds: Bounds | None,
        seed: int,
        progress: Progress,
        action_count: int | None = None,
    ) -> AnyClone:
        demos, _, units = encode_actions(demos, demos[:0], action_bounds, action_count)
        examples, key = Examples.of(demos, units), jax.random.key(seed)
        if action_count is not None:
            classifier = fit_classifier(examples, self.features, self.cloning, key, progress)
            return ClonedChoices(units, classifier)
        form = Form.choose(self.form, bounded=units.box is not None)
        return ClonedPolicy(
            units, fit_clone(examples, self.features, form, self.cloning, key, progress)
        )

    def one_network(
        self, demos: Transitions, action_bounds: Bounds | None, seed: int, action_count: int | None
    ) -> Callable[[Observations], Actions]:
        """A policy at the least decay, for where no tuning or error bar is needed."""
        demos, _, units = encode_actions(demos, demos[:0], action_bounds, action_count)
        form = Form.choose(self.form, bounded=units.box is not None)
        if action_count is not None:
            form = Form.DISCRETE
        examples, key = Examples.of(demos, units), jax.random.key(seed)
        validation = CrossValidation(examples, self.features, form, self.cloning, key)
        (policy,) = validation.fit_to_all(min(self.cloning.decays), attempts=1)

        def location(states: Observations) -> Actions:
            return np.asarray(predict(policy, form, states))

        return partial(units.act if action_count is None else units.choose, location)
