"""Agreement of a learned reward with the true one. Ranks ignore scale and offset, not shaping."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float

from baselines.behaviour_cloning import AnyClone
from baselines.contract import Policy, learned_reward
from experiments.evaluation.shaping import epic_distance, unshaped_distance
from experiments.evaluation.statistics import Metrics, coverage, rank_agreement
from experiments.simulation.probing import Probes
from experiments.simulation.rollouts import episode_returns, true_rewards
from qvirl import Transitions
from qvirl.posterior.distributions import Prediction

Steps = Float[np.ndarray, " steps"]


def reward_metrics(
    policy: Policy, control: AnyClone, episodes: Sequence[Transitions], segment_length: int
) -> Metrics:
    steps = Transitions.concatenate(episodes)
    scores = {"constant": np.ones(len(steps)), "clone": _log_density(control, steps)}
    if (learned := learned_reward(policy, steps)) is not None:
        scores["reward"] = learned.mean
    lengths, returns = np.array([len(each) for each in episodes]), episode_returns(episodes)
    metrics: Metrics = {"episode_length_spearman": rank_agreement(lengths, np.array(returns))}
    for name, values in scores.items():
        metrics |= agreement(name, values, episodes, segment_length)
        if name != "constant":
            distance = unshaped_distance(values, true_rewards(steps), steps)
            metrics[f"{name}_unshaped_distance"] = distance
    return metrics


def epic_metrics(policy: Policy, control: AnyClone, probes: Probes) -> Metrics:
    rewards = {
        "reward_epic": lambda steps: _prediction(policy, steps).mean,
        "clone_epic": lambda steps: _log_density(control, steps),
    }
    return {name: epic_distance(reward, true_rewards, probes) for name, reward in rewards.items()}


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


def aligned_coverage(
    policy: Policy, rollouts: list[Transitions], scale: float, offset: float
) -> float | None:
    steps = Transitions.concatenate(rollouts)
    return coverage(_prediction(policy, steps).interval(), (true_rewards(steps) - offset) / scale)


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
        learned = _prediction(policy, rollout)
        mean, low, high = (offset + scale * x for x in (learned.mean, *learned.interval()))
        columns = {"mean": mean, "low": low, "high": high}
        tables.append(pd.DataFrame({"rollout": name, "step": range(len(rollout)), **columns}))
    return pd.concat(tables)


def _prediction(policy: Policy, steps: Transitions) -> Prediction:
    learned = learned_reward(policy, steps)
    assert learned is not None
    return learned


def _log_density(control: AnyClone, steps: Transitions) -> Steps:
    return control.expert_action(steps.observations).log_prob(steps.actions)
