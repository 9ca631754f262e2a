"""How well a posterior knows its own error about the best discrete action."""

import numpy as np
from jaxtyping import Int

from experiments.evaluation.statistics import Metrics
from qvirl.data.discrete_actions import Choices


def best_choice_metrics(best: Choices, truth: Int[np.ndarray, " n"]) -> Metrics:
    """A calibrated posterior is right as often as it is confident."""
    return {
        "best_action_accuracy": float(np.mean(best.mode == truth)),
        "best_action_confidence": float(best.probabilities.max(1).mean()),
    }
