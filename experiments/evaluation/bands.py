"""A reward's error bars, in the true reward's scale and offset."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from jaxtyping import Float

from baselines.contract import Policy, required_reward
from experiments.evaluation.statistics import coverage
from experiments.tasks.simulation.rollouts import episode_returns, true_rewards
from qvirl import Transitions
from qvirl.posterior.distributions import Prediction

Steps = Float[np.ndarray, " steps"]


def align(learned: Prediction, truth: Steps) -> tuple[float, float]:
    """The scale and offset that give posterior draws the true rewards' mean and spread.

    Regression would flip a wrong reward, and shrink an uninformed one's band to nothing.
    """
    spread = np.sqrt(learned.mean.var() + learned.variance.mean())
    scale = float(truth.std() / spread) if spread > 0 and np.ptp(truth) > 0 else 1.0
    return scale, float(truth.mean() - scale * learned.mean.mean())


def aligned_coverage(
    policy: Policy, rollouts: list[Transitions], scale: float, offset: float
) -> float | None:
    steps = Transitions.concatenate(rollouts)
    return coverage(
        required_reward(policy, steps).interval(), (true_rewards(steps) - offset) / scale
    )


def good_and_bad(
    policy: Policy, rollouts: list[Transitions], scale: float, offset: float
) -> pd.DataFrame:
    returns = episode_returns(rollouts)
    shown = {"good": rollouts[np.argmax(returns)], "bad": rollouts[np.argmin(returns)]}
    table = band_table(policy, shown, scale, offset)
    return table.assign(true=np.concatenate([true_rewards(each) for each in shown.values()]))


def band_table(
    policy: Policy, rollouts: Mapping[str, Transitions], scale: float = 1.0, offset: float = 0.0
) -> pd.DataFrame:
    tables = []
    for name, rollout in rollouts.items():
        learned = required_reward(policy, rollout)
        mean, low, high = (offset + scale * x for x in (learned.mean, *learned.interval()))
        columns = {"mean": mean, "low": low, "high": high}
        tables.append(pd.DataFrame({"rollout": name, "step": range(len(rollout)), **columns}))
    return pd.concat(tables)
