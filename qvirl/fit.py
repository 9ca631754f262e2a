"""The library's entry point."""

import jax

from qvirl.engines.elbo import Elbo, maximise_elbo, whitened_rewards
from qvirl.engines.laplace import fit_laplace
from qvirl.errors import require_count, require_positive
from qvirl.features import Features, as_features
from qvirl.forms import Form
from qvirl.model.build import ModelSettings, build_model
from qvirl.model.problem import pose_problem
from qvirl.posterior.assemble import assemble_posterior
from qvirl.posterior.gaussian import WeightPosterior
from qvirl.posterior.posterior import Posterior
from qvirl.priors import GPPrior
from qvirl.progress import Progress, ProgressBar
from qvirl.randomness import numpy_generator
from qvirl.transitions import Transitions
from qvirl.units import Bounds

DEFAULT_GAMMA = 0.95


def fit_qvirl(
    demos: Transitions | None,
    aux: Transitions | None = None,
    *,
    prior: GPPrior | None = None,
    beta: float | None = None,
    gamma: float = DEFAULT_GAMMA,
    action_bounds: Bounds | None = None,
    seed: int = 0,
    features: Features | str = "network",
    form: str = Form.SATURATING,
    model: ModelSettings = ModelSettings(),
    elbo: Elbo = Elbo(),
    progress: Progress | None = None,
) -> Posterior:
    """Fit a Gaussian posterior over quadratic Q-functions, and the rewards that they imply.

    Args:
        demos: The expert's transitions. With none, the reward posterior is the prior.
        aux: Transitions from any policy. They show where other actions lead, which is what makes
            the demonstrations informative about the reward.
        prior: The Gaussian process on the reward. By default an RBF of scale 1, with lengths
            taken from the demonstrations.
        beta: The expert's rationality. By default it is estimated by cross-validation.
        gamma: The discount.
        action_bounds: `(low, high)`, or None for unbounded actions.
        seed: Decides every random choice.
        features: `"network"`, `"quadratic"` or a `Features`.
        form: `"saturating"` or `"squashed"`: how Q meets the bounds, if there are any.
        model: Settings for the networks and the evaluation set.
        elbo: Settings for the variational steps, including `max_mean` or `moments`.
        progress: Told of each phase's progress. By default, a bar on a terminal.
    """
    require_positive(beta=beta)
    require_count(0, seed=seed)
    progress = progress or ProgressBar()
    data_key, model_key, elbo_key = jax.random.split(jax.random.key(seed), 3)

    problem = pose_problem(
        demos, aux, prior, gamma, action_bounds, model.evaluation_size, numpy_generator(data_key)
    )
    chosen_form = Form.choose(form, bounded=problem.units.box is not None)
    built = build_model(
        problem, beta, as_features(features), chosen_form, model, model_key, progress
    )
    start = fit_laplace(built.density, progress)
    rng = numpy_generator(elbo_key)
    gaussian, gain = maximise_elbo(built.density, start, elbo, rng, progress)
    averaged = gain > 0 and elbo.state_value == "moments"
    rewards = whitened_rewards(built.density.prior, gaussian, rng, sampled=averaged)
    return assemble_posterior(built, WeightPosterior(gaussian, rewards, {"elbo_gain": gain}))
