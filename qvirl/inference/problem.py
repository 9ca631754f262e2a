"""A user's data and settings, checked and brought into the model's units."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from qvirl.cloning.classifier import Classifier, fit_classifier
from qvirl.cloning.clone import Clone, fit_clone
from qvirl.cloning.features import Features
from qvirl.cloning.mixture import MixtureClone, MixtureValidation, fit_mixture_clone
from qvirl.cloning.regression import Cloning
from qvirl.cloning.validation import FEWEST_DEMONSTRATIONS
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.data.transitions import Transitions
from qvirl.data.units import Units
from qvirl.reward.priors import Prior
from qvirl.support.errors import InputError, require_count, require_non_negative
from qvirl.support.progress import Progress

AnyClone = Clone | MixtureClone | Classifier

LARGEST_EVALUATION_SET = 100_000
DEMONSTRATION_SHARE = 1 / 3


@dataclass(frozen=True)
class ModelSettings:
    """Settings of the model that both engines share.

    Args:
        steps: The most rounds of policy iteration in each search for a peak.
        evaluation_size: The most transitions on which the Bellman equation is solved.
        cloning: How the expert's policy is cloned.
        comparisons: How many independent comparisons the auxiliary segments count as. Zero leaves
            that likelihood out.
        bellman: False leaves out the other likelihood: the expert's actions then say nothing of
            the reward, and Q's policy is the clone's.
    """

    steps: int = 15
    evaluation_size: int = 4000
    cloning: Cloning = field(default_factory=Cloning)
    comparisons: float = 120.0
    bellman: bool = True

    def __post_init__(self) -> None:
        require_count(steps=self.steps, evaluation_size=self.evaluation_size)
        require_non_negative(comparisons=self.comparisons)
        if self.evaluation_size > LARGEST_EVALUATION_SET:
            raise InputError(f"evaluation_size can be at most {LARGEST_EVALUATION_SET}")


@dataclass(frozen=True)
class Problem:
    """The transitions are as the prior sees them: in the user's units, and clipped or one-hot.

    `kinds` are the sets of auxiliary transitions, each from one sort of policy.
    """

    demos: Transitions
    kinds: Sequence[Transitions]
    units: Units
    form: Form
    components: int
    prior: Prior
    beta: float | None
    gamma: float
    features: Features
    settings: ModelSettings
    seed: int
    progress: Progress

    def key(self, purpose: int) -> PRNGKeyArray:
        """An independent key for each number."""
        return jax.random.fold_in(jax.random.key(self.seed), purpose)

    @cached_property
    def examples(self) -> Examples:
        return Examples.of(self.demos, self.units)

    @cached_property
    def clone(self) -> AnyClone | None:
        """Fitted once, when it is first needed. There is none without enough steps to validate."""
        features, cloning, key = self.features, self.settings.cloning, jax.random.key(self.seed)
        if self.components > 1:
            validation = MixtureValidation(
                self.examples, features, self.form, cloning, key, self.components
            )
            return fit_mixture_clone(validation, self.progress)
        if len(self.demos) < FEWEST_DEMONSTRATIONS:
            return None
        if self.form is Form.DISCRETE:
            return fit_classifier(self.examples, features, cloning, key, self.progress)
        return fit_clone(self.examples, features, self.form, cloning, key, self.progress)

    @cached_property
    def sample(self) -> Transitions:
        """Steps from all the data, in a random order. A third are the expert's, or more."""
        rng, size = np.random.default_rng([self.seed, 0]), self.settings.evaluation_size
        wanted = size - min(len(self.demos), round(size * DEMONSTRATION_SHARE))
        parts: list[Transitions] = []
        for index, steps in enumerate(sorted(self.kinds, key=len)):
            count = (wanted - sum(map(len, parts))) // (len(self.kinds) - index)
            parts.append(steps[rng.permutation(len(steps))[:count]])
        shown = self.demos[rng.permutation(len(self.demos))[: size - sum(map(len, parts))]]
        joined = Transitions.concatenate([shown, *parts])
        return joined[rng.permutation(len(joined))]

    def with_kinds(self, kinds: Sequence[Transitions]) -> Self:
        """With more auxiliary transitions, and the same clone."""
        extended = replace(self, kinds=[*self.kinds, *(steps for steps in kinds if len(steps))])
        vars(extended).update(clone=self.clone, examples=self.examples)
        return extended
