"""Calibration: the share of truths that intervals cover at each level, or that choices hit."""

from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy import stats

from experiments.evaluation.statistics import Metrics, coverage
from qvirl.data.discrete_actions import Choices

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def calibration_table(
    quantity: str,
    belief: Any,
    truth: Float[np.ndarray, "n ..."],
    counted: Bool[np.ndarray, "n ..."] | bool = True,
) -> pd.DataFrame:
    """`belief` has an `interval`, or is `Choices`."""
    if isinstance(belief, Choices):
        shares: list[Any] = [_set_coverage(belief, truth, level) for level in LEVELS]
    else:
        shares = [coverage(belief.interval(level), truth, counted) for level in LEVELS]
    return pd.DataFrame({"quantity": quantity, "level": LEVELS, "coverage": shares})


def mass_table(
    quantity: str, belief: Any, mean: Float[np.ndarray, "n ..."], sd: Float[np.ndarray, "n ..."]
) -> pd.DataFrame:
    """For a truth that is itself Gaussian."""
    below = stats.norm.cdf([belief.interval(level) for level in LEVELS], mean, sd)
    shares = np.diff(below, axis=1).reshape(len(LEVELS), -1).mean(1)
    return pd.DataFrame({"quantity": quantity, "level": LEVELS, "coverage": shares})


def best_choice_metrics(best: Choices, truth: Int[np.ndarray, " n"]) -> Metrics:
    """A calibrated posterior is right as often as it is confident."""
    return {
        "best_action_accuracy": float(np.mean(best.mode == truth)),
        "best_action_confidence": float(best.probabilities.max(1).mean()),
    }


def _set_coverage(belief: Choices, truth: np.ndarray, level: float) -> float:
    """Of the likeliest actions that make up the level, the last of which counts in part."""
    own = np.exp(belief.log_prob(truth))[:, None]
    others = belief.probabilities
    likelier, tied = (others * (others > own)).sum(1), (others * (others == own)).sum(1)
    return float(np.mean(((level - likelier) / tied.clip(1e-12)).clip(0, 1)))
