"""The library's entry points: one model, fitted by either of two engines."""

from pathlib import Path

import jax
from jaxtyping import PRNGKeyArray

from qvirl.cloning.features import Features, as_features
from qvirl.data.bounds import Bounds
from qvirl.data.forms import Form
from qvirl.data.transitions import Transitions
from qvirl.inference.elbo import Elbo, fit_gaussian
from qvirl.inference.mixing import Nuts
from qvirl.inference.valuewalk import sample_weights
from qvirl.posterior.assemble import AnyPosterior, assemble_posterior
from qvirl.q.build import Model, ModelSettings, build_model
from qvirl.q.problem import pose_problem
from qvirl.reward.priors import GPPrior
from qvirl.support.compilation import with_one_blas_thread
from qvirl.support.errors import require_count, require_positive
from qvirl.support.progress import Progress, ProgressBar
from qvirl.support.randomness import numpy_generator

DEFAULT_GAMMA = 0.95


@with_one_blas_thread
def fit_qvirl(
    demos: Transitions | None,
    aux: Transitions | None = None,
    *,
    prior: GPPrior | None = None,
    beta: float | None = None,
    gamma: float = DEFAULT_GAMMA,
    action_bounds: Bounds | None = None,
    action_count: int | None = None,
    seed: int = 0,
    features: Features | str = "network",
    form: str = Form.SATURATING,
    components: int = 1,
    model: ModelSettings = ModelSettings(),
    elbo: Elbo = Elbo(),
    progress: Progress | None = None,
) -> AnyPosterior:
    """Fit a Gaussian posterior over Q-functions, and the rewards that they imply.

    Args:
        demos: The expert's transitions. With none, the reward posterior is the prior.
        aux: Transitions from any policy. They show where other actions lead, which is what makes
            the demonstrations informative about the reward.
        prior: The Gaussian process on the reward. By default an RBF of scale 1, with lengths
            taken from the demonstrations.
        beta: The expert's rationality. By default it is estimated by cross-validation.
        gamma: The discount.
        action_bounds: `(low, high)`, or None for unbounded actions.
        action_count: For discrete actions, how many there are. They are numbered from 0.
        seed: Decides every random choice.
        features: `"network"`, `"quadratic"` or a `Features`.
        form: `"saturating"` or `"squashed"`: how Q meets the bounds, if there are any.
        components: How many peaks Q may have in the action. Each is a quadratic.
        model: Settings for the networks and the evaluation set.
        elbo: Settings for the variational steps, including `max_mean` or `moments`.
        progress: Told of each phase's progress. By default, a bar on a terminal.

    Returns:
        A `Posterior`, or with several components a `MixturePosterior`, or given `action_count` a
        `DiscretePosterior`.
    """
    progress = progress or ProgressBar()
    built, key = prepare_model(
        *(demos, aux, prior, beta, gamma, action_bounds, action_count),
        *(seed, features, form, model, progress, components),
    )
    return assemble_posterior(built, fit_gaussian(built.density, elbo, key, progress))


@with_one_blas_thread
def fit_valuewalk(
    demos: Transitions | None,
    aux: Transitions | None = None,
    *,
    prior: GPPrior | None = None,
    beta: float | None = None,
    gamma: float = DEFAULT_GAMMA,
    action_bounds: Bounds | None = None,
    action_count: int | None = None,
    seed: int = 0,
    features: Features | str = "network",
    form: str = Form.SATURATING,
    components: int = 1,
    model: ModelSettings = ModelSettings(),
    nuts: Nuts = Nuts(),
    checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> AnyPosterior:
    """Sample by NUTS the model that `fit_qvirl` approximates, given the same arguments.

    With a single quadratic each draw values a successor at its own best action. With a mixture or
    discrete actions it takes the mode's, as `max_mean` does.

    Args:
        nuts: The chains, the mixing that they must reach, and their budget.
        checkpoint: A folder in which to keep the chains. The same call again resumes them.

    Raises:
        MixingError: If the chains have not mixed when the budget is spent.
    """
    progress = progress or ProgressBar()
    built, key = prepare_model(
        *(demos, aux, prior, beta, gamma, action_bounds, action_count),
        *(seed, features, form, model, progress, components),
    )
    return assemble_posterior(built, sample_weights(built.density, nuts, key, checkpoint, progress))


def prepare_model(
    demos: Transitions | None,
    aux: Transitions | None,
    prior: GPPrior | None,
    beta: float | None,
    gamma: float,
    action_bounds: Bounds | None,
    action_count: int | None,
    seed: int,
    features: Features | str,
    form: str,
    settings: ModelSettings,
    progress: Progress,
    components: int = 1,
) -> tuple[Model, PRNGKeyArray]:
    """The model that both engines share, and the key for whichever of them runs on it."""
    require_positive(beta=beta)
    require_count(0, seed=seed)
    data_key, model_key, engine_key = jax.random.split(jax.random.key(seed), 3)
    problem = pose_problem(
        *(demos, aux, prior, gamma, action_bounds, action_count, form),
        *(settings.evaluation_size, numpy_generator(data_key), components),
    )
    progress("prior", 1, 1, {})
    built = build_model(problem, beta, as_features(features), settings, model_key, progress)
    return built, engine_key
