"""Cross-validation of cloned policies, which chooses their weight decay."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from qvirl.cloning.regression import Cloning, fit_policy, predict
from qvirl.errors import InputError
from qvirl.features import Features, Regressor
from qvirl.forms import Form
from qvirl.transitions import Transitions

FEWEST_DEMONSTRATIONS = 5
LARGEST_HELD_OUT_SHARE = 0.4

Rows = Bool[np.ndarray, " n"]
Locations = Float[np.ndarray, "n act"]


@dataclass(frozen=True)
class CrossValidation:
    """An `attempt` numbers a choice of initial weights and batches."""

    demos: Transitions
    features: Features
    form: Form
    settings: Cloning
    key: PRNGKeyArray

    def __post_init__(self) -> None:
        if len(self.demos) < FEWEST_DEMONSTRATIONS:
            raise InputError(
                f"cloning needs at least {FEWEST_DEMONSTRATIONS} transitions, got {len(self.demos)}"
            )

    @cached_property
    def held_out(self) -> list[Rows]:
        folds = assign_folds(self.demos, self.settings.folds)
        return [folds == fold for fold in np.unique(folds)]

    def choose_decay(self, error_of: Callable[[Locations], float]) -> tuple[float, Locations]:
        """The decay with the least held-out error, and its held-out predictions."""
        # The error is close to unimodal in the decay, so the search stops once it rises.
        least_error = np.inf
        for candidate in sorted(self.settings.decays):
            locations = self.predict_held_out(candidate, attempt=0)
            error = error_of(locations)
            if error > 1.01 * least_error:
                break
            if error < least_error:
                least_error, best = error, (candidate, locations)
        return best

    def predict_held_out(self, decay: float, attempt: int) -> Locations:
        """Each action as predicted by a policy that never saw it."""
        locations = np.empty(self.demos.actions.shape)
        policies = self._fit(decay, [(~unseen, attempt) for unseen in self.held_out])
        for unseen, policy in zip(self.held_out, policies, strict=True):
            everywhere = predict(policy, self.form, self.demos.observations)
            locations[unseen] = np.asarray(everywhere)[unseen]
        return locations

    def fit_to_all(self, decay: float, attempts: int) -> list[Regressor]:
        return self._fit(decay, [(np.ones(len(self.demos), bool), i) for i in range(attempts)])

    def _fit(self, decay: float, plans: Iterable[tuple[Rows, int]]) -> list[Regressor]:
        def fit(plan: tuple[Rows, int]) -> Regressor:
            rows, key = np.flatnonzero(plan[0]), jax.random.fold_in(self.key, plan[1])
            return fit_policy(self.demos, rows, decay, self.features, self.form, self.settings, key)

        # One small network keeps only one core busy.
        with ThreadPoolExecutor() as pool:
            return list(pool.map(fit, plans))


def assign_folds(demos: Transitions, folds: int) -> Int[np.ndarray, " n"]:
    """Deal out whole episodes if there are enough, since new episodes are what is predicted."""
    episodes = demos.episode_numbers()
    enough = np.bincount(episodes).max() <= LARGEST_HELD_OUT_SHARE * len(demos)
    return (episodes if enough else np.arange(len(demos))) % folds
