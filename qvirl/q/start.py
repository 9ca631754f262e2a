"""What cloning tells the model before the reward prior is consulted: a first Q, and its scales."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from qvirl.cloning.classifier import Classifier, fit_classifier
from qvirl.cloning.clone import Clone, fit_clone
from qvirl.cloning.features import Features, Regressor
from qvirl.cloning.mixture import MixtureClone, MixtureValidation, fit_mixture_clone
from qvirl.cloning.peaks import warn_of_two_peaks
from qvirl.cloning.regression import Cloning
from qvirl.cloning.validation import FEWEST_DEMONSTRATIONS
from qvirl.q.problem import Problem
from qvirl.q.q_network import AnyQNetwork, DiscreteQNetwork, MixtureQNetwork, QNetwork
from qvirl.support.progress import Progress

# Assumed of the expert's actions, in model units, when there are too few to hold any out.
UNVALIDATED_VARIANCE = 0.1
# Without it, the landmarks chase an exact expert's last residuals and swing wide between states.
LANDMARK_DECAY = 0.015
# A policy that errs by less than this takes smaller steps in proportion, lest they wreck it.
COARSE_POLICY_ERROR = 0.4


class Start(NamedTuple):
    """All in model units. The precisions are on the policy's weights and on its landmarks'.

    `clone` is missing where there were too few demonstrations to hold any out.
    """

    network: AnyQNetwork
    beta: float
    misfit: Float[np.ndarray, " act"]
    policy_precision: float
    landmark_precision: float
    policy_rate_factor: float
    clone: Clone | MixtureClone | Classifier | None

    def with_beta_times(self, factor: float) -> "Start":
        """The same expert, as a more rational one with a flatter Q."""
        return self._replace(network=self.network.flattened(factor), beta=factor * self.beta)


def quadratic_start(
    problem: Problem,
    beta: float | None,
    value: Regressor,
    features: Features,
    cloning: Cloning,
    key: PRNGKeyArray,
    progress: Progress,
) -> Start:
    demos = problem.demos
    if len(demos) < FEWEST_DEMONSTRATIONS:
        policy = features.init(key, demos.observation_dim, demos.action_dim)
        variance = np.full(demos.action_dim, UNVALIDATED_VARIANCE)
        return _continuous_start(problem, beta, policy, value, variance, 0 * variance, None)
    clone = fit_clone(demos, features, problem.form, cloning, key, progress)
    warn_of_two_peaks(clone.two_peak_evidence)
    misfit = clone.errors.typical_misfit
    variance = clone.errors.noise + misfit
    return _continuous_start(problem, beta, clone.policy, value, variance, misfit, clone)


def mixture_start(
    problem: Problem,
    beta: float | None,
    value: Regressor,
    features: Features,
    cloning: Cloning,
    key: PRNGKeyArray,
    progress: Progress,
) -> Start:
    count = problem.components
    validation = MixtureValidation(problem.demos, features, problem.form, cloning, key, count)
    clone = fit_mixture_clone(validation, progress)
    start = _continuous_start(
        problem, beta, clone.policy, value, clone.variance, clone.misfit, clone
    )
    assert isinstance(start.network, QNetwork)
    return start._replace(network=MixtureQNetwork.around(start.network, start.beta, count))


def _continuous_start(
    problem: Problem,
    beta: float | None,
    policy: Regressor,
    value: Regressor,
    variance: Float[np.ndarray, " act"],
    misfit: Float[np.ndarray, " act"],
    clone: Clone | MixtureClone | None,
) -> Start:
    decays = (0.0, 0.0) if clone is None else (clone.decay, LANDMARK_DECAY)
    # The data fix only beta P. Given no beta, P takes the size that the prior expects.
    typical_variance = float(np.exp(np.log(variance).mean()))
    if beta is None:
        beta = 1 / (typical_variance * problem.expected_curvature())
    return Start(
        network=QNetwork.init(policy, value, 1 / (beta * variance), problem.form),
        beta=beta,
        misfit=misfit,
        policy_precision=decays[0] / typical_variance,
        landmark_precision=decays[1] / typical_variance,
        policy_rate_factor=min(typical_variance**0.5 / COARSE_POLICY_ERROR, 1.0),
        clone=clone,
    )


def discrete_start(
    problem: Problem,
    beta: float | None,
    value: Regressor,
    features: Features,
    cloning: Cloning,
    key: PRNGKeyArray,
    progress: Progress,
) -> Start:
    demos = problem.demos
    if len(demos) >= FEWEST_DEMONSTRATIONS:
        classifier = fit_classifier(demos, features, cloning, key, progress)
        policy, decays = classifier.policy, (classifier.decay, LANDMARK_DECAY)
        logits = demos.map_states(classifier.log_probabilities)
        logit_gap = np.sqrt(2 * logits.var(axis=1, ddof=1).mean())
    else:
        policy = features.init(key, demos.observation_dim, demos.action_dim)
        classifier, decays, logit_gap = None, (0.0, 0.0), 0.0

    # The data fix only beta Q. Given no beta, two actions typically differ by one prior sd.
    if beta is None:
        beta = float(max(logit_gap, 1.0) / problem.evaluation_set.prior.variance**0.5)
    return Start(
        network=DiscreteQNetwork.init(policy, value, beta),
        beta=beta,
        misfit=np.zeros(demos.action_dim),
        policy_precision=decays[0],
        landmark_precision=decays[1],
        policy_rate_factor=1.0,
        clone=classifier,
    )
