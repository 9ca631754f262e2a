"""Agreement of a learned reward with the true one. Ranks ignore scale and offset, not shaping."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float

from baselines.contract import Policy, learned_reward
from experiments.evaluation.statistics import Metrics, rank_agreement
from experiments.simulation.rollouts import true_rewards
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


def band_table(
    policy: Policy, rollouts: Mapping[str, Transitions], scale: float, offset: float
) -> pd.DataFrame:
    tables = []
    for name, rollout in rollouts.items():
        learned = learned_reward(policy, rollout)
        assert learned is not None
        mean, low, high = (offset + scale * x for x in (learned.mean, *learned.interval()))
        columns = {"true": true_rewards(rollout), "mean": mean, "low": low, "high": high}
        tables.append(pd.DataFrame({"rollout": name, "step": range(len(rollout)), **columns}))
    return pd.concat(tables)
