"""The library's entry points: one model, fitted by either of two engines."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qvirl.cloning.features import Features, as_features
from qvirl.data.bounds import Bounds
from qvirl.data.forms import Form
from qvirl.data.transitions import Transitions
from qvirl.data.units import encode_actions
from qvirl.inference.assemble import assemble_posterior
from qvirl.inference.elbo import Elbo, fit_gaussians
from qvirl.inference.mixing import Nuts
from qvirl.inference.model import Model, build_model
from qvirl.inference.problem import ModelSettings, Problem
from qvirl.inference.simulator import Env, Simulator, practise
from qvirl.inference.valuewalk import sample_chains
from qvirl.posterior.posterior import Posterior
from qvirl.practice.gather import Watch
from qvirl.practice.settings import Practice
from qvirl.reward.priors import Prior, SparsePrior
from qvirl.support.compilation import make_room_to_compile, with_one_blas_thread
from qvirl.support.errors import (
    InputError,
    require_components,
    require_count,
    require_discount,
    require_positive,
    unless_none,
)
from qvirl.support.progress import Progress, ProgressBar

log = logging.getLogger(__name__)

Auxiliary = Transitions | Sequence[Transitions] | None


@with_one_blas_thread
def fit_qvirl(
    demos: Transitions | None, aux: Auxiliary = None, *, elbo: Elbo = Elbo(), **settings: Any
) -> Posterior:
    """Fit a posterior over rewards and Q-functions by variational inference.

    Args:
        demos: The expert's transitions. With none, the reward's posterior is its prior.
        aux: Transitions from any policy. They show where other actions lead and, if they form
            episodes, what the expert does better than. A list is a set for each kind of policy,
            and the kinds count equally.
        elbo: Settings of the variational steps.

    Keyword Args:
        env: A Gymnasium id, or a function that makes an environment. The fit then gathers its own
            auxiliary episodes, and never reads the reward. It also gives the actions' bounds.
        practice: The budget of simulator steps, and how it is spent.
        prior: A `SparsePrior` (the default), a `FeaturePrior` or a `GPPrior`.
        beta: The expert's rationality. By default it is estimated.
        gamma: The discount. By default 0.95.
        action_bounds: `(low, high)`, or None for unbounded actions.
        action_count: For discrete actions, how many there are. They are numbered from 0.
        seed: Decides every random choice.
        features: `"network"`, `"quadratic"` or a `Features`.
        form: `"saturating"` or `"squashed"`: how a cloned Q meets the bounds, if there are any.
        components: How many peaks Q may have in the action. Each is a quadratic.
        model: Settings of the Bellman solve, of the comparisons and of cloning.
        checkpoint: A folder for unfinished work, from which the same call carries on after a kill.
        progress: Told of each phase's progress. By default, a bar on a terminal.
        watch: Is given the apprentice at intervals as it practises, as for a learning curve.
    """
    model, apprentice = prepare_model(demos, aux, **settings)
    return assemble_posterior(model, fit_gaussians(model, elbo), apprentice)


@with_one_blas_thread
def fit_valuewalk(
    demos: Transitions | None, aux: Auxiliary = None, *, nuts: Nuts = Nuts(), **settings: Any
) -> Posterior:
    """Sample by NUTS the model that `fit_qvirl` approximates, given the same arguments.

    Args:
        demos: As for `fit_qvirl`.
        aux: Likewise.
        nuts: The chains, the mixing that they must reach, and their budget.

    Raises:
        MixingError: If the chains have not mixed when the budget is spent.
    """
    model, apprentice = prepare_model(demos, aux, **settings)
    answer = sample_chains(model, nuts, settings.get("checkpoint"))
    return assemble_posterior(model, answer, apprentice)


def prepare_model(
    demos: Transitions | None,
    aux: Auxiliary = None,
    *,
    env: Env | None = None,
    practice: Practice = Practice(),
    prior: Prior | None = None,
    beta: float | None = None,
    gamma: float = 0.95,
    action_bounds: Bounds | None = None,
    action_count: int | None = None,
    seed: int = 0,
    features: Features | str = "network",
    form: str = Form.SATURATING,
    components: int = 1,
    model: ModelSettings = ModelSettings(),
    checkpoint: str | Path | None = None,
    progress: Progress | None = None,
    watch: Watch = lambda apprentice: None,
) -> tuple[Model, Any]:
    """The model that both engines share, and the apprentice, if one practised."""
    make_room_to_compile()
    demos, kinds = _checked_data(demos, aux)
    if not (prior is None or isinstance(prior, Prior)):
        raise InputError(
            f"prior must be qvirl.GPPrior, FeaturePrior or SparsePrior, got {type(prior).__name__}"
        )
    require_positive(**unless_none(beta=beta))
    require_count(0, seed=seed)
    require_discount(gamma=gamma)
    simulator = None if env is None else Simulator.of(env)
    if simulator is not None:
        demos = simulator.named(demos)
        if action_bounds is None and action_count is None:
            action_bounds, action_count = simulator.bounds, simulator.action_count
    require_components(components, action_count)

    kinds = [steps.matched_to(demos, "aux", "demos") for steps in kinds]
    together = Transitions.concatenate([demos[:0], *kinds])
    demos, together, units = encode_actions(demos, together, action_bounds, action_count)
    starts = [sum(map(len, kinds[:index])) for index in range(len(kinds))]
    continuous = Form.choose(form, bounded=units.box is not None)
    problem = Problem(
        demos=demos,
        kinds=[together[start : start + len(x)] for start, x in zip(starts, kinds, strict=True)],
        units=units,
        form=continuous if action_count is None else Form.DISCRETE,
        components=components,
        prior=prior or SparsePrior(),
        beta=beta,
        gamma=float(gamma),
        features=as_features(features),
        settings=model,
        seed=seed,
        progress=progress or ProgressBar(),
    )
    apprentice = None
    if simulator is not None and practice.steps:
        problem, apprentice = practise(problem, simulator, practice, checkpoint, watch)
    elif not kinds:
        log.warning(
            "No auxiliary transitions, so this fit is offline: it learns the policy, but "
            "demonstrations alone say little about the reward"
        )
    return build_model(problem), apprentice


def _checked_data(demos: Any, aux: Any) -> tuple[Transitions, list[Transitions]]:
    kinds = [] if aux is None else list(aux) if isinstance(aux, list | tuple) else [aux]
    for name, given in [*(("aux", steps) for steps in kinds), ("demos", demos)]:
        if not isinstance(given, Transitions) and not (name == "demos" and given is None):
            raise InputError(f"{name} must be qvirl.Transitions, got {type(given).__name__}")
    if demos is None and not kinds:
        raise InputError("give demonstrations, auxiliary transitions, or both")
    shown = kinds[0][:0] if demos is None else demos.distinct_episodes()
    for steps in kinds:
        steps.require_sizes("aux", shown.observation_dim, shown.action_dim, "demos")
    return shown.replace(rewards=None), [x.replace(rewards=None) for x in kinds if len(x)]
