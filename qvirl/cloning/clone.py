"""A cloned policy whose weight decay and error bars both come from cross-validation."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from qvirl.cloning.novelty import choose_anchors, novelty
from qvirl.cloning.regression import Cloning, fit_policy, predict, uncensored
from qvirl.cloning.residuals import ErrorModel, Symptoms, fit_error_model
from qvirl.errors import InputError
from qvirl.features import Features, Regressor
from qvirl.forms import Form
from qvirl.progress import Progress
from qvirl.storage import storable
from qvirl.transitions import Transitions

FEWEST_DEMONSTRATIONS = 5
LARGEST_HELD_OUT_SHARE = 0.4
PEERS = 5
PEERS_PER_FOLD = 2

Rows = Bool[np.ndarray, " n"]
Locations = Float[np.ndarray, "n act"]


@storable("clone")
class Clone(eqx.Module):
    """The `peers` were fitted as `policy` was, but from other initial weights."""

    policy: Regressor
    peers: tuple[Regressor, ...]
    anchors: Float[np.ndarray, "anchors obs"]
    errors: ErrorModel
    decay: float
    form: str = eqx.field(static=True)

    def location(self, states: Float[np.ndarray, "n obs"]) -> Locations:
        return np.asarray(predict(self.policy, Form(self.form), states))

    def misfit(self, states: Float[np.ndarray, "n obs"], location: Locations) -> Locations:
        """The variance of the expert's noise-free action about `location`."""
        peers = np.stack([predict(peer, Form(self.form), states) for peer in self.peers])
        disagreement = ((peers - location) ** 2).mean(0)
        return self.errors.misfit(Symptoms(novelty(states, self.anchors), disagreement))


def fit_clone(
    demos: Transitions,
    features: Features,
    form: Form,
    settings: Cloning,
    key: PRNGKeyArray,
    progress: Progress,
) -> Clone:
    if len(demos) < FEWEST_DEMONSTRATIONS:
        raise InputError(
            f"cloning needs at least {FEWEST_DEMONSTRATIONS} transitions, got {len(demos)}"
        )
    states, sides = demos.observations, form.censored_side(demos.actions)
    folds = assign_folds(demos, settings.folds)
    held_out = [folds == fold for fold in np.unique(folds)]
    rounds, most_rounds = count(1), len(settings.decays) + PEERS_PER_FOLD + 1

    def fit_all(decay: float, plans: Iterable[tuple[Rows, int]]) -> list[Regressor]:
        def fit(plan: tuple[Rows, int]) -> Regressor:
            rows, attempt_key = np.flatnonzero(plan[0]), jax.random.fold_in(key, plan[1])
            return fit_policy(demos, rows, decay, features, form, settings, attempt_key)

        # One small network keeps only one core busy.
        with ThreadPoolExecutor() as pool:
            return list(pool.map(fit, plans))

    def cross_predict(decay: float, attempt: int) -> tuple[float, Locations]:
        """Each action as predicted by a policy that never saw it, after their mean error."""
        locations = np.empty(demos.actions.shape)
        policies = fit_all(decay, [(~unseen, attempt) for unseen in held_out])
        for unseen, policy in zip(held_out, policies, strict=True):
            locations[unseen] = np.asarray(predict(policy, form, states))[unseen]
        error = float(np.abs(uncensored(locations - demos.actions, sides)).mean())
        progress("cloning", next(rounds), most_rounds, {"held_out_error": error})
        return error, locations

    # The error is close to unimodal in the decay, so the search stops once it rises.
    least_error = np.inf
    for candidate in sorted(settings.decays):
        error, locations = cross_predict(candidate, attempt=0)
        if error > 1.01 * least_error:
            break
        if error < least_error:
            least_error, decay, first = error, candidate, locations

    others = [cross_predict(decay, attempt)[1] for attempt in range(1, 1 + PEERS_PER_FOLD)]
    novelties = np.empty(len(demos))
    for unseen in held_out:
        novelties[unseen] = novelty(states[unseen], choose_anchors(states[~unseen]))
    symptoms = Symptoms(novelties, ((np.stack(others) - first) ** 2).mean(0))
    errors = fit_error_model(first - demos.actions, sides, symptoms)

    policy, *peers = fit_all(decay, [(folds >= 0, attempt) for attempt in range(1 + PEERS)])
    progress("cloning", most_rounds, most_rounds, {"held_out_error": least_error})
    return Clone(policy, tuple(peers), choose_anchors(states), errors, decay, form.value)


def assign_folds(demos: Transitions, folds: int) -> Int[np.ndarray, " n"]:
    """Deal out whole episodes if there are enough, since new episodes are what is predicted."""
    episodes = demos.episode_numbers()
    enough = np.bincount(episodes).max() <= LARGEST_HELD_OUT_SHARE * len(demos)
    return (episodes if enough else np.arange(len(demos))) % folds
