"""Agreement of a learned reward with the true one. Ranks ignore scale and offset, not shaping."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from baselines.behaviour_cloning import AnyClone
from baselines.contract import Policy, learned_reward, required_reward
from experiments.evaluation.shaping import epic_distance, unshaped_distance
from experiments.evaluation.statistics import Metrics, rank_agreement
from experiments.tasks.simulation.probing import Probes
from experiments.tasks.simulation.rollouts import episode_returns, true_rewards
from qvirl import Transitions

Steps = Float[np.ndarray, " steps"]


def reward_metrics(
    policy: Policy, control: AnyClone, episodes: Sequence[Transitions], segment_length: int
) -> Metrics:
    steps = Transitions.concatenate(episodes)
    scores = {"clone": _log_density(control, steps)}
    if (learned := learned_reward(policy, steps)) is not None:
        scores["reward"] = learned.mean
    metrics = blind_controls(episodes, segment_length)
    for name, values in scores.items():
        metrics |= agreement(name, values, episodes, segment_length)
        distance = unshaped_distance(values, true_rewards(steps), steps)
        metrics[f"{name}_unshaped_distance"] = distance
    return metrics


def blind_controls(episodes: Sequence[Transitions], segment_length: int) -> Metrics:
    """What can be ranked without looking at a state or an action."""
    lengths = np.array([len(each) for each in episodes])
    elapsed = np.concatenate([np.arange(length, dtype=float) for length in lengths])
    return {
        "episode_length_spearman": rank_agreement(lengths, np.array(episode_returns(episodes))),
        **agreement("constant", np.ones_like(elapsed), episodes, segment_length),
        **agreement("elapsed", elapsed, episodes, segment_length),
    }


def epic_metrics(policy: Policy, control: AnyClone, probes: Probes) -> Metrics:
    rewards = {
        "reward_epic": lambda steps: required_reward(policy, steps).mean,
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


def _log_density(control: AnyClone, steps: Transitions) -> Steps:
    return control.expert_action(steps.observations).log_prob(steps.actions)
