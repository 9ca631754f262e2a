"""The Monte Carlo quality of a sampler's rewards at test points. Its own checks are stricter."""

from typing import Any

import numpy as np

from experiments.evaluation.statistics import Metrics
from qvirl import Mixing, Transitions

POINTS = 100


def reward_mixing(policy: Any, steps: Transitions) -> Metrics:
    if "r_hat" not in getattr(policy, "diagnostics", {}):
        return {}
    test = steps[np.unique(np.linspace(0, len(steps) - 1, POINTS).astype(int))]
    mixing = Mixing.of(policy.reward_chains(test.observations, test.actions))
    return {"test_reward_r_hat": mixing.r_hat, "test_reward_min_ess": mixing.min_ess}
