"""A test of whether the expert's actions have a single peak.

One half of the steps is searched for neighbourhoods of states in which an action's residuals have
two peaks. The other half then tests the few best: under any density with a single peak, the window
between two others is at least as likely as the less likely of them.

A policy that errs one way in some states and the other way in others also leaves two peaks in its
residuals. So a peak is passed over if steps that are nearest each other tend to share it.
"""

import logging
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import stats
from scipy.spatial.distance import cdist

from qvirl.cloning.novelty import nearest_others
from qvirl.data.examples import Examples
from qvirl.data.forms import Form

log = logging.getLogger(__name__)

# -log10 of the p-value at which a single peak is rejected.
ALARM = 3.0
MOST_STEPS = 10_000
CENTRES = 100
NEIGHBOURS = 60, 180, 540
# Windows are made of these many bins, which span the central 96% of the residuals.
BINS, WIDTHS = 18, (2, 3, 4, 6)
TESTED = 5


class _Candidate(NamedTuple):
    score: float
    centre: int
    radius: float
    dimension: int
    edges: Float[np.ndarray, " bins+1"]
    windows: Int[np.ndarray, "3 bins"]


def two_peak_evidence(demos: Examples, form: Form, held_out: Float[np.ndarray, "n act"]) -> float:
    """-log10 of a p-value, given each action as it was predicted without having been seen."""
    rng = np.random.default_rng(0)
    searched, tested = np.array_split(rng.permutation(len(demos))[:MOST_STEPS], 2)
    # Entries at a bound pile up there whatever the shape of Q.
    free = form.censored_side(demos.actions) == 0
    # Unclipped, predictions beyond either bound would leave a hole between their residuals.
    predicted = held_out.clip(-1, 1) if form is Form.SATURATING else held_out
    residuals = np.where(free, demos.actions - predicted, np.nan)
    centres = demos.states(searched[:CENTRES])
    near, far = (cdist(centres, demos.states(rows)) for rows in (searched, tested))
    found = [_search(i, distances, residuals[searched]) for i, distances in enumerate(near)]
    p_values = []
    for each in sorted(filter(None, found), key=lambda each: -each.score)[:TESTED]:
        rows = tested[(far[each.centre] <= each.radius) & free[tested, each.dimension]]
        # At one state, the folds' policies each leave a peak of their own.
        places = np.hstack([demos.states(rows), predicted[rows]], dtype=float)
        p_values.append(_log_p_value(each, places, residuals[rows, each.dimension]))
    return max(0.0, -float(min(p_values, default=0) + np.log(TESTED)) / np.log(10))


def warn_of_two_peaks(evidence: float | None) -> None:
    if evidence is not None and evidence > ALARM:
        log.warning(
            "Held-out actions contradict a single peak (p < 1e-%d): in some states the expert does "
            "one of two things, and a quadratic Q averages them. QVIRL, ValueWalk and AVRIL take "
            "components=2",
            evidence,
        )


def _log_p_value(
    candidate: _Candidate, places: Float[np.ndarray, "n obs+act"], values: Float[np.ndarray, " n"]
) -> float:
    bins = np.digitize(values, candidate.edges)
    left, middle, right = np.pad(candidate.windows, [(0, 0), (1, 1)])[:, bins] > 0
    nearest = nearest_others(places, 1)[:, 0]
    if _follows_the_state(left, nearest) or _follows_the_state(right, nearest):
        return 0.0
    return stats.binom.logcdf(middle.sum(), middle.sum() + min(left.sum(), right.sum()), 0.5)


def _follows_the_state(in_peak: Bool[np.ndarray, " n"], nearest: Int[np.ndarray, " n"]) -> bool:
    """Whether a step's nearest other leaves the peak less than half as often as by chance."""
    leaving = (in_peak & ~in_peak[nearest]).sum()
    return bool(2 * leaving * len(in_peak) < in_peak.sum() * (~in_peak).sum())


def _all_windows() -> Int[np.ndarray, "triples 3 bins"]:
    """Three windows of one width, side by side or evenly spaced."""
    bins, triples = np.arange(BINS), []
    for width, step, start in product(WIDTHS, range(BINS // 2), range(BINS)):
        if step >= width and start + 2 * step + width <= BINS:
            lefts = start + step * np.arange(3)[:, None]
            triples.append((bins >= lefts) & (bins < lefts + width))
    return np.array(triples, int)


WINDOWS = _all_windows()


def _search(
    centre: int, distances: Float[np.ndarray, " n"], residuals: Float[np.ndarray, "n act"]
) -> _Candidate | None:
    order, best = np.argsort(distances), None
    for size, dimension in product(NEIGHBOURS, range(residuals.shape[1])):
        rows = order[:size]
        values = residuals[rows, dimension]
        values = values[~np.isnan(values)]
        if len(values) < BINS or np.ptp(span := np.quantile(values, [0.02, 0.98])) < 1e-4:
            continue
        edges = np.linspace(span[0], span[1], BINS + 1)
        left, middle, right = (WINDOWS @ np.histogram(values, edges)[0]).T
        lower = np.minimum(left, right)
        scores = (lower - middle) / np.sqrt(lower + middle + 1)
        if best is None or scores.max() > best.score:
            where = centre, distances[rows[-1]], dimension, edges
            best = _Candidate(scores.max(), *where, WINDOWS[scores.argmax()])
    return best
