"""From a problem to the model that an engine works on: clone, fit the mode, fix the features."""

import logging
from dataclasses import dataclass, field

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from qvirl.cloning.features import Features
from qvirl.cloning.regression import Cloning
from qvirl.data.forms import Form
from qvirl.q.density import Density, WeightPrior
from qvirl.q.evaluation_set import EvaluationSet
from qvirl.q.family import QFamily
from qvirl.q.landmarks import Landmarks
from qvirl.q.likelihood import Likelihood
from qvirl.q.linear_q import QBasis
from qvirl.q.mode import Hyperparameters, fit_mode
from qvirl.q.problem import Problem
from qvirl.q.start import Start, discrete_start, mixture_start, quadratic_start
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.support.errors import InputError, require_count, require_positive
from qvirl.support.progress import Progress
from qvirl.support.randomness import numpy_generator

log = logging.getLogger(__name__)

LARGEST_EVALUATION_SET = 8000
BETA_ATTEMPTS = 3
BETA_STEP = 8.0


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
    problem: Problem
    start: Start
    basis: QBasis
    density: Density
    nugget: float


def build_model(
    problem: Problem,
    beta: float | None,
    features: Features,
    settings: ModelSettings,
    key: PRNGKeyArray,
    progress: Progress,
) -> Model:
    policy_key, value_key, batch_key = jax.random.split(key, 3)
    demos = problem.demos
    continuous = quadratic_start if problem.components == 1 else mixture_start
    begin = discrete_start if problem.form is Form.DISCRETE else continuous
    model_beta = None if beta is None else beta * problem.reward_unit
    value = features.init(value_key, demos.observation_dim, 1)
    start = begin(problem, model_beta, value, features, settings.cloning, policy_key, progress)
    for attempts_left in reversed(range(BETA_ATTEMPTS if beta is None else 1)):
        hyperparameters = _hyperparameters(problem, start, features)
        mode = fit_mode(
            problem,
            start.network,
            hyperparameters,
            start.policy_rate_factor,
            settings.steps,
            settings.learning_rate,
            numpy_generator(batch_key),
            progress,
        )
        # Without hidden layers the mode fixes nothing, and the engines move on from it.
        if start.clone is None or not features.hidden:
            break
        # A Q that is too sharp implies rewards that the prior rejects, and it bends the policy.
        if not start.clone.is_contradicted_by(mode.network.policy, demos):
            break
        if attempts_left:
            start = start.with_beta_times(BETA_STEP)
    else:
        log.warning(
            "The prior pulls the policy away from the demonstrations at beta %.3g. A larger beta, "
            "or a prior with a larger scale or shorter lengths, would let it fit them",
            start.beta / problem.reward_unit,
        )
    landmarks = Landmarks.spread_over(problem.evaluation_set.states, features.landmarks)
    basis, nugget = QBasis(mode.network, landmarks), float(mode.nugget(hyperparameters))
    decay = to_device(basis.decay(start.policy_precision, start.landmark_precision))
    density = Density(
        Likelihood.of(basis, demos, hyperparameters.beta, hyperparameters.misfit),
        decay,
        _weight_prior(problem.evaluation_set, basis, features.weight_precision, nugget),
        volume_slope=0 * decay,
    )
    return Model(problem, start, basis, density, nugget)


@compiled
def _whitened(qs: QFamily, actions: Float[np.ndarray, "n act"]) -> Float[Array, "n act"]:
    return jax.vmap(lambda q, action: q.whiten(action))(qs, actions)


def _hyperparameters(problem: Problem, start: Start, features: Features) -> Hyperparameters:
    return Hyperparameters(
        beta=to_device(start.beta),
        misfit=to_device(start.misfit),
        policy_precision=to_device(start.policy_precision),
        value_precision=to_device(features.value_decay),
        least_nugget=to_device(features.nugget * problem.evaluation_set.prior.variance),
    )


def _weight_prior(chosen: EvaluationSet, basis: QBasis, vague: float, nugget: float) -> WeightPrior:
    q = basis(chosen.states)
    offsets = _whitened(q.base, chosen.actions)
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
