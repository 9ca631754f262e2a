"""Agreement of a learned reward with the true one. Ranks ignore scale and offset, not shaping."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float

from baselines.contract import Policy, learned_reward
from experiments.evaluation.statistics import Metrics, rank_agreement
from experiments.simulation.rollouts import episode_returns, true_rewards
from qvirl import Transitions
from qvirl.posterior.distributions import Prediction

Steps = Float[np.ndarray, " steps"]


def agreement(
    name: str, scores: Steps, episodes: Sequence[Transitions], segment_length: int
) -> Metrics:
    """Rank agreement over transitions and over equal-length segments.

    Whole episodes are left out: where they differ in length, their ranks depend on the offset.
    """
    truth = np.concatenate([true_rewards(episode) for episode in episodes])
    ends = np.cumsum([len(episode) for episode in episodes])
    whole = [slice(end - len(episode), end) for episode, end in zip(episodes, ends, strict=True)]
    # Counted from each episode's end, so that the falls are kept.
    segments = [
        slice(stop - segment_length, stop)
        for span in whole
        for stop in range(span.stop, span.start + segment_length - 1, -segment_length)
    ]

    sums = [np.array([values[span].sum() for span in segments]) for values in (scores, truth)]
    return {
        f"{name}_spearman_transitions": rank_agreement(scores, truth),
        f"{name}_spearman_segments": rank_agreement(*sums),
    }


def align(learned: Prediction, truth: Steps) -> tuple[float, float]:
    """The scale and offset that give posterior draws the true rewards' mean and spread.

    Regression would flip a wrong reward, and shrink an uninformed one's band to nothing.
    """
    spread = np.sqrt(learned.mean.var() + learned.variance.mean())
    scale = float(truth.std() / spread) if spread > 0 and np.ptp(truth) > 0 else 1.0
    return scale, float(truth.mean() - scale * learned.mean.mean())


def good_and_bad(
    policy: Policy, rollouts: list[Transitions], learned: Prediction, others: Transitions
) -> pd.DataFrame:
    """Along the best and the worst rollout, aligned by what was `learned` on the `others`."""
    returns = episode_returns(rollouts)
    shown = {"good": rollouts[np.argmax(returns)], "bad": rollouts[np.argmin(returns)]}
    table = band_table(policy, shown, *align(learned, true_rewards(others)))
    return table.assign(true=np.concatenate([true_rewards(each) for each in shown.values()]))


def band_table(
    policy: Policy, rollouts: Mapping[str, Transitions], scale: float = 1.0, offset: float = 0.0
) -> pd.DataFrame:
    tables = []
    for name, rollout in rollouts.items():
        learned = learned_reward(policy, rollout)
        assert learned is not None
        mean, low, high = (offset + scale * x for x in (learned.mean, *learned.interval()))
        columns = {"mean": mean, "low": low, "high": high}
        tables.append(pd.DataFrame({"rollout": name, "step": range(len(rollout)), **columns}))
    return pd.concat(tables)
