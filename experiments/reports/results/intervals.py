"""Estimates over seeds and tasks, each with a 95% interval."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float
from scipy import stats

Scores = Float[np.ndarray, "*resamples seeds"]

RESAMPLES = 5000


class Estimate(NamedTuple):
    """The interval's ends are NaN where there are too few seeds for one."""

    estimate: float
    low: float
    high: float


def mean_interval(values: Float[ArrayLike, " seeds"]) -> Estimate:
    """By Student's t. Missing values are left out."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if len(known) < 2:
        return Estimate(known[0] if len(known) else np.nan, np.nan, np.nan)
    reach = stats.t.ppf(0.975, len(known) - 1) * known.std(ddof=1) / np.sqrt(len(known))
    return Estimate(known.mean(), known.mean() - reach, known.mean() + reach)


def interquartile_mean(by_task: Sequence[Scores]) -> Estimate:
    """The mean of the middle half of all runs (Agarwal et al., 2021)."""
    return _bootstrap(
        lambda tasks: stats.trim_mean(np.concatenate(tasks, axis=-1), 0.25, axis=-1), by_task
    )


def probability_of_improvement(ours: Sequence[Scores], theirs: Sequence[Scores]) -> Estimate:
    """The chance that a run of ours beats one of theirs on a random task. A tie counts half."""

    def chance(both: Sequence[Scores]) -> Float[np.ndarray, "*resamples"]:
        pairs = zip(both[: len(ours)], both[len(ours) :], strict=True)
        signs = [np.sign(x[..., None] - y[..., None, :]).mean(axis=(-2, -1)) for x, y in pairs]
        return (1 + np.mean(signs, axis=0)) / 2

    return _bootstrap(chance, [*ours, *theirs])


def _bootstrap(
    statistic: Callable[[Sequence[Scores]], np.ndarray], strata: Sequence[Scores]
) -> Estimate:
    """Percentiles, with each stratum's seeds resampled by themselves."""
    estimate, rng = float(statistic(strata)), np.random.default_rng(0)
    if min(map(len, strata)) < 2:
        return Estimate(estimate, np.nan, np.nan)
    draws = statistic([rng.choice(scores, (RESAMPLES, len(scores))) for scores in strata])
    return Estimate(estimate, *np.quantile(draws, [0.025, 0.975]))
