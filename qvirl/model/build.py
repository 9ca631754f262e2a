"""From a problem to the model that an engine works on: clone, fit the mode, fix the features."""

from dataclasses import dataclass, field

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from qvirl.arrays import to_device
from qvirl.cloning.clone import FEWEST_DEMONSTRATIONS, Clone, fit_clone
from qvirl.cloning.regression import Cloning
from qvirl.errors import InputError, require_count, require_positive
from qvirl.features import Features
from qvirl.forms import Form
from qvirl.model.density import Density, Likelihood, WeightPrior
from qvirl.model.evaluation_set import EvaluationSet
from qvirl.model.landmarks import Landmarks
from qvirl.model.linear_q import QBasis
from qvirl.model.mode import Hyperparameters, fit_mode
from qvirl.model.problem import Problem
from qvirl.model.q_network import QNetwork
from qvirl.progress import Progress
from qvirl.randomness import numpy_generator

LARGEST_EVALUATION_SET = 8000
# Assumed of the expert's actions, in model units, when there are too few to hold any out.
UNVALIDATED_VARIANCE = 0.1
# Without it, the landmarks chase an exact expert's last residuals and swing wide between states.
LANDMARK_DECAY = 0.015


@dataclass(frozen=True)
class ModelSettings:
    """`steps` and `learning_rate` are for the mode; `evaluation_size` is M, at a cost of M^3."""

    steps: int = 2500
    learning_rate: float = 5e-3
    evaluation_size: int = 1000
    cloning: Cloning = field(default_factory=Cloning)

    def __post_init__(self) -> None:
        require_count(steps=self.steps, evaluation_size=self.evaluation_size)
        require_positive(learning_rate=self.learning_rate)
        if self.evaluation_size > LARGEST_EVALUATION_SET:
            raise InputError(f"evaluation_size can be at most {LARGEST_EVALUATION_SET}")


@dataclass(frozen=True)
class Model:
    """`clone` is missing where there were too few demonstrations to hold any out."""

    problem: Problem
    basis: QBasis
    density: Density
    clone: Clone | None
    nugget: float


def build_model(
    problem: Problem,
    beta: float | None,
    features: Features,
    form: Form,
    settings: ModelSettings,
    key: PRNGKeyArray,
    progress: Progress,
) -> Model:
    policy_key, value_key, batch_key = jax.random.split(key, 3)
    demos = problem.demos
    if len(demos) >= FEWEST_DEMONSTRATIONS:
        clone = fit_clone(demos, features, form, settings.cloning, policy_key, progress)
        policy, decay, misfit = clone.policy, clone.decay, clone.errors.typical_misfit
        variance = clone.errors.noise + misfit
    else:
        clone = None
        policy = features.init(policy_key, demos.observation_dim, demos.action_dim)
        decay, misfit = 0.0, np.zeros(demos.action_dim)
        variance = np.full(demos.action_dim, UNVALIDATED_VARIANCE)

    # The data fix only beta P. Given no beta, P takes the size that the prior expects.
    typical_variance = np.exp(np.log(variance).mean())
    if beta is None:
        model_beta = 1 / (typical_variance * problem.expected_curvature())
    else:
        model_beta = beta * problem.reward_unit
    hyperparameters = Hyperparameters(
        beta=to_device(model_beta),
        misfit=to_device(misfit),
        policy_precision=to_device(decay / typical_variance),
        value_precision=to_device(features.value_decay),
        least_nugget=to_device(features.nugget * problem.evaluation_set.prior.variance),
    )
    value = features.init(value_key, demos.observation_dim, 1)
    network = QNetwork.init(policy, value, 1 / (model_beta * variance), form)
    mode = fit_mode(
        problem,
        network,
        hyperparameters,
        float(np.sqrt(typical_variance)),
        settings.steps,
        settings.learning_rate,
        numpy_generator(batch_key),
        progress,
    )
    landmarks = Landmarks.spread_over(problem.evaluation_set.states, features.landmarks)
    basis, nugget = QBasis(mode.network, landmarks), float(mode.nugget(hyperparameters))
    landmark_decay = 0.0 if clone is None else LANDMARK_DECAY
    decays = basis.decay(decay / typical_variance, landmark_decay / typical_variance)
    density = Density(
        Likelihood(
            basis(demos.observations),
            to_device(demos.actions),
            hyperparameters.beta,
            hyperparameters.misfit,
        ),
        to_device(decays),
        _weight_prior(problem.evaluation_set, basis, features.weight_precision, nugget),
    )
    return Model(problem, basis, density, clone, nugget)


def _weight_prior(chosen: EvaluationSet, basis: QBasis, vague: float, nugget: float) -> WeightPrior:
    q = basis(chosen.states)
    offsets = jax.jit(jax.vmap(lambda q, action: q.whiten(action)))(q.base, chosen.actions)
    mean, precision = basis.vague_prior(vague)
    return WeightPrior(
        q=q,
        actions=to_device(chosen.actions),
        next_q=basis(chosen.next_states),
        discounts=to_device(chosen.discounts),
        reward_mean=to_device(chosen.prior.mean),
        whitener=to_device(chosen.prior.whitener(nugget, np.asarray(offsets, np.float64))),
        weight_mean=to_device(mean),
        weight_precision=to_device(precision),
    )
