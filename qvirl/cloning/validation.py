"""Cross-validation of cloned policies, which chooses their weight decay."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from qvirl.cloning.features import Features, Regressor
from qvirl.cloning.regression import Cloning, fit_policy, predict
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.support.errors import InputError
from qvirl.support.progress import Progress, silent

FEWEST_DEMONSTRATIONS = 5
LARGEST_HELD_OUT_SHARE = 0.4
# Held-out steps. More seldom change which decay wins.
ENOUGH_TO_CHOOSE_BY = 400
CLEAR_RISE = 1.01

Rows = Bool[np.ndarray, " n"]
Locations = Float[np.ndarray, "n act"]
Actions = Float[np.ndarray, "n act"]


class _Plan(NamedTuple):
    decay: float
    attempt: int
    fold: int | None


@dataclass(frozen=True)
class CrossValidation:
    """Attempt 0 is a policy. Later ones are its peers: it, with noise added, and fitted again."""

    demos: Examples
    features: Features
    form: Form
    settings: Cloning
    key: PRNGKeyArray
    _fitted: dict[_Plan, Regressor] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if len(self.demos) < FEWEST_DEMONSTRATIONS:
            raise InputError(
                f"cloning needs at least {FEWEST_DEMONSTRATIONS} transitions, got {len(self.demos)}"
            )

    @cached_property
    def held_out(self) -> list[Rows]:
        folds = assign_folds(self.demos.episodes, self.settings.folds, self.demos.original_rows)
        return [folds == fold for fold in np.unique(folds)]

    def choose_decay(
        self, error_of: Callable[[Locations, Actions], float], progress: Progress = silent
    ) -> float:
        """The decay with the least error on the first folds, which is close to unimodal in it."""
        decays, rounds = sorted(self.settings.decays), itertools.count(1)
        sizes = np.cumsum([unseen.sum() for unseen in self.held_out])
        folds = min(int(np.searchsorted(sizes, ENOUGH_TO_CHOOSE_BY)) + 1, len(sizes))
        rows = np.any(self.held_out[:folds], axis=0)

        def error(index: int) -> float:
            locations = self.predict_held_out(decays[index], attempt=0, folds=folds)
            found = error_of(locations[rows], self.demos.actions[rows])
            progress("cloning", next(rounds), self._most_rounds, {"held_out_error": found})
            return found

        return decays[search_outwards(error, len(decays))]

    def report_done(self, progress: Progress) -> None:
        progress("cloning", self._most_rounds, self._most_rounds, {})

    @property
    def _most_rounds(self) -> int:
        """One for each decay, and one for the final fit."""
        return len(self.settings.decays) + 1

    def predict_held_out(self, decay: float, attempt: int, folds: int | None = None) -> Locations:
        """The actions in the first `folds`, or in all, as predicted without having seen them."""
        locations = np.full((len(self.demos), self.output_count), np.nan)
        held_out = self.held_out[:folds]
        policies = self._fit([_Plan(decay, attempt, fold) for fold in range(len(held_out))])
        for unseen, policy in zip(held_out, policies, strict=True):
            locations[unseen] = self.demos.map_states(partial(self.predict, policy))[unseen]
        return locations

    def fit_without(self, fold: int, decay: float) -> Regressor:
        return self._fit([_Plan(decay, 0, fold)])[0]

    def fit_to_all(self, decay: float, attempts: int) -> list[Regressor]:
        return self._fit([_Plan(decay, attempt, None) for attempt in range(attempts)])

    @property
    def output_count(self) -> int:
        return self.demos.action_dim

    def predict(self, policy: Regressor, states: Float[np.ndarray, "n obs"]) -> Array:
        return predict(policy, self.form, states)

    def train(
        self,
        examples: Examples,
        rows: Int[np.ndarray, " k"],
        decay: float,
        key: PRNGKeyArray,
        near: Regressor | None,
    ) -> Regressor:
        settings = self.settings
        if near is not None:
            settings = replace(settings, steps=min(settings.steps, settings.peer_steps))
        return fit_policy(examples, self.form, rows, decay, self.features, settings, key, near)

    @cached_property
    def _examples(self) -> Examples:
        return self.demos.on_device()

    def _fit(self, plans: list[_Plan]) -> list[Regressor]:
        if leaders := {plan._replace(attempt=0) for plan in plans if plan.attempt}:
            self._fit(list(leaders))
        missing = [plan for plan in plans if plan not in self._fitted]
        # One small network keeps only one core busy.
        with ThreadPoolExecutor() as pool:
            fit = partial(self._fit_one, self._examples)
            self._fitted.update(zip(missing, list(pool.map(fit, missing)), strict=True))
        return [self._fitted[plan] for plan in plans]

    def _fit_one(self, examples: Examples, plan: _Plan) -> Regressor:
        seen = np.ones(len(self.demos), bool) if plan.fold is None else ~self.held_out[plan.fold]
        near = self._fitted[plan._replace(attempt=0)] if plan.attempt else None
        rows, key = np.flatnonzero(seen), jax.random.fold_in(self.key, plan.attempt)
        return self.train(examples, rows, plan.decay, key, near)


def search_outwards(error: Callable[[int], float], count: int) -> int:
    """The index of the least error, found from the middle. Each way ends where the error rises."""
    middle = count // 2
    errors = {middle: error(middle)}
    for way in range(middle - 1, -1, -1), range(middle + 1, count):
        if errors[middle] > CLEAR_RISE * min(errors.values()):
            break
        for index in way:
            errors[index] = error(index)
            if errors[index] > CLEAR_RISE * min(errors.values()):
                break
    return min(errors, key=errors.__getitem__)


def assign_folds(
    episodes: Int[np.ndarray, " n"], folds: int, original_rows: Int[np.ndarray, " n"]
) -> Int[np.ndarray, " n"]:
    """Deal out whole episodes if there are enough, since new episodes are what is predicted.

    A copy goes in its original's fold, or it would be predicted from itself.
    """
    distinct, places = np.unique(original_rows, return_inverse=True)
    if len(distinct) == 1:
        return np.arange(len(episodes)) % folds
    numbers = np.unique(episodes[distinct], return_inverse=True)[1]
    enough = np.bincount(numbers).max() <= LARGEST_HELD_OUT_SHARE * len(numbers)
    return (numbers if enough else np.arange(len(numbers)))[places] % folds
