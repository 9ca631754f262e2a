"""The small statistics behind the metrics."""

import numpy as np
from jaxtyping import ArrayLike, Bool, Float
from scipy import stats

Metrics = dict[str, float | None]


def prefixed(method: str, metrics: Metrics) -> Metrics:
    """Names for one of several methods' metrics in a run. `qvirl summary` gives each its row."""
    return {f"{method}/{name}": value for name, value in metrics.items()}


def rank_agreement(scores: Float[ArrayLike, " n"], truth: Float[ArrayLike, " n"]) -> float | None:
    """Spearman's correlation. Equal scores get 0, and an equal truth has no ranking."""
    return linear_agreement(stats.rankdata(scores), stats.rankdata(truth))


def linear_agreement(scores: Float[ArrayLike, " n"], truth: Float[ArrayLike, " n"]) -> float | None:
    """Pearson's correlation. Equal scores get 0, and an equal truth has none."""
    if len(np.unique(truth)) < 2:
        return None
    if np.ptp(scores) == 0:
        return 0.0
    return float(np.corrcoef(scores, truth)[0, 1])


def coverage(
    interval: tuple[Float[np.ndarray, "*shape"], ...],
    truth: Float[np.ndarray, "*shape"],
    counted: Bool[np.ndarray, "*shape"] | bool = True,
) -> float | None:
    low, high = interval
    covered = ((low <= truth) & (truth <= high))[counted]
    return float(covered.mean()) if covered.size else None
