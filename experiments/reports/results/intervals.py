"""Estimates over seeds and tasks, each with a 95% interval."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float
from scipy import stats

Scores = Float[np.ndarray, "*resamples seeds"]

RESAMPLES = 5000
# From two values, a t interval is 18 of their sds wide, and a bootstrap has three outcomes.
FEWEST_FOR_INTERVAL = 3


class Estimate(NamedTuple):
    """The interval's ends are NaN where there are too few seeds for one."""

    estimate: float
    low: float
    high: float


def mean_interval(values: Float[ArrayLike, " seeds"]) -> Estimate:
    """Return the mean of `values` with Student's t interval. Missing values are left out."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if len(known) < FEWEST_FOR_INTERVAL:
        return Estimate(known.mean() if len(known) else np.nan, np.nan, np.nan)
    reach = stats.t.ppf(0.975, len(known) - 1) * known.std(ddof=1) / np.sqrt(len(known))
    return Estimate(known.mean(), known.mean() - reach, known.mean() + reach)


def interquartile_mean(by_task: Sequence[Scores]) -> Estimate:
    """Return the mean of the middle half of the scores in `by_task` (Agarwal et al., 2021)."""
    return _bootstrap(_middle_half, by_task)


def interquartile_difference(ours: Sequence[Scores], theirs: Sequence[Scores]) -> Estimate:
    """Return the interquartile mean of `ours` minus that of `theirs`, each given task by task."""
    return _bootstrap(
        lambda both: _middle_half(both[: len(ours)]) - _middle_half(both[len(ours) :]),
        [*ours, *theirs],
    )


def probability_of_improvement(ours: Sequence[Scores], theirs: Sequence[Scores]) -> Estimate:
    """Return the chance that a run of `ours` beats one of `theirs` on a random task.

    Both list the same tasks in the same order. A tie counts half.
    """

    def chance(both: Sequence[Scores]) -> Float[np.ndarray, "*resamples"]:
        pairs = zip(both[: len(ours)], both[len(ours) :], strict=True)
        signs = [np.sign(x[..., None] - y[..., None, :]).mean(axis=(-2, -1)) for x, y in pairs]
        return (1 + np.mean(signs, axis=0)) / 2

    return _bootstrap(chance, [*ours, *theirs])


def _middle_half(by_task: Sequence[Scores]) -> Float[np.ndarray, "*resamples"]:
    return stats.trim_mean(np.concatenate(by_task, axis=-1), 0.25, axis=-1)


def _bootstrap(
    statistic: Callable[[Sequence[Scores]], np.ndarray], strata: Sequence[Scores]
) -> Estimate:
    """Take a percentile interval, resampling each stratum's seeds among themselves."""
    estimate, rng = float(statistic(strata)), np.random.default_rng(0)
    if min(map(len, strata)) < FEWEST_FOR_INTERVAL:
        return Estimate(estimate, np.nan, np.nan)
    draws = statistic([rng.choice(scores, (RESAMPLES, len(scores))) for scores in strata])
    return Estimate(estimate, *np.quantile(draws, [0.025, 0.975]))
