"""Whether a learned reward's error bars are honest: on single steps, and on pairs of episodes.

A reward's scale is not identified, so each posterior draw is standardised on its own before any
quantile is taken. Doubt about the scale alone then neither widens an interval nor helps it cover.
"""

from collections.abc import Iterator, Sequence

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float

from baselines.contract import Policy, required_reward
from experiments.evaluation.report import Report
from experiments.evaluation.statistics import Metrics, coverage
from experiments.tasks.simulation.rollouts import episode_returns, true_rewards
from qvirl import Transitions

LEVEL = 0.9
DRAWS = 400
# Joint draws from a Gaussian process cost the cube of their number of steps.
JOINT_STEPS = 1000

PAIR_METRICS = "pool_pairs_ordered", "pool_pairs_right"
INTERVAL_METRICS = "pool_reward_coverage", "pool_reward_width", *PAIR_METRICS


def interval_metrics(policy: Policy, steps: Transitions) -> Metrics:
    """The share of standardised true rewards inside their intervals, and the mean width."""
    chosen = _spread_out(steps, JOINT_STEPS)
    truth = true_rewards(chosen)
    low, high = _interval(_standardised(_draws(policy, chosen)))
    covered = coverage((low, high), _standardised(truth)) if np.ptp(truth) else None
    return {"pool_reward_coverage": covered, "pool_reward_width": float(np.mean(high - low))}


def pair_metrics(policy: Policy, pool: Sequence[Transitions]) -> Report:
    """The share of episode pairs ordered with probability 0.9, and the share of those that are
    right. Pairs whose true returns are equal do not count."""
    truths, ordered, right, pairs = np.array(episode_returns(pool)), 0, 0, 0
    for group, draws in _return_draws(policy, pool):
        confident = (draws[:, :, None] > draws[:, None, :]).mean(0) >= LEVEL
        better = truths[group, None] > truths[group]
        pairs += better.sum()
        ordered += (confident & (better | better.T)).sum()
        right += (confident & better).sum()
    if not pairs:
        reason = "no two episodes both differ in return and are short enough to draw jointly"
        return Report.skipping(reason, *PAIR_METRICS)
    report = Report({"pool_pairs_ordered": float(ordered / pairs)})
    if ordered:
        report.metrics["pool_pairs_right"] = float(right / ordered)
    else:
        report.skip("no pair of episodes is ordered with probability 0.9", "pool_pairs_right")
    return report


def good_and_bad(policy: Policy, pool: Sequence[Transitions]) -> pd.DataFrame:
    """The intervals along the best and the worst of the pool's longer episodes, in true units."""
    usual_length = np.median([len(episode) for episode in pool])
    longer = [episode for episode in pool if len(episode) >= usual_length]
    returns = episode_returns(longer)
    good, bad = (longer[pick(returns)][: JOINT_STEPS // 4] for pick in (np.argmax, np.argmin))
    reference = _spread_out(Transitions.concatenate(pool), JOINT_STEPS // 2)
    steps = Transitions.concatenate([reference, good, bad])
    draws = _standardised(_draws(policy, steps), len(reference))[:, len(reference) :]
    draws = true_rewards(reference).mean() + true_rewards(reference).std() * draws
    low, high = _interval(draws)
    return pd.DataFrame(
        {
            "rollout": ["good"] * len(good) + ["bad"] * len(bad),
            "step": [*range(len(good)), *range(len(bad))],
            **{"mean": draws.mean(0), "low": low, "high": high},
            "true": true_rewards(steps)[len(reference) :],
        }
    )


def held_out_band(policy: Policy, episode: Transitions) -> pd.DataFrame:
    """The intervals along one episode, in the prior's units, for when no true reward is known."""
    learned = required_reward(policy, episode)
    low, high = learned.interval(LEVEL)
    columns = {"step": range(len(episode)), "mean": learned.mean, "low": low, "high": high}
    return pd.DataFrame({"rollout": "held-out", **columns})


def _return_draws(
    policy: Policy, pool: Sequence[Transitions]
) -> Iterator[tuple[np.ndarray, Float[np.ndarray, "draws group"]]]:
    """Joint draws of the returns of groups of episodes, with each group's places in the pool.

    A method with no `returns` has its step rewards summed, for a few episodes at a time.
    """
    if hasattr(policy, "returns"):
        returns = policy.returns([episode.replace(rewards=None) for episode in pool])
        yield np.arange(len(pool)), np.asarray(returns.sample(jax.random.key(0), DRAWS))
        return
    size = JOINT_STEPS // max(map(len, pool))
    shuffled = np.random.default_rng(0).permutation(len(pool))
    for start in range(0, len(pool), size) if size > 1 else ():
        group = shuffled[start : start + size]
        draws = _draws(policy, Transitions.concatenate([pool[i] for i in group]))
        ends = np.cumsum([len(pool[i]) for i in group])
        yield group, np.add.reduceat(draws, [0, *ends[:-1]], axis=1)


def _draws(policy: Policy, steps: Transitions) -> Float[np.ndarray, "draws steps"]:
    return np.asarray(required_reward(policy, steps).sample(jax.random.key(0), DRAWS), float)


def _spread_out(steps: Transitions, count: int) -> Transitions:
    """Random rather than evenly spaced, which could fall in step with a gait."""
    return steps[np.sort(np.random.default_rng(0).permutation(len(steps))[:count])]


def _standardised(
    values: Float[np.ndarray, "*draws steps"], by_first: int | None = None
) -> Float[np.ndarray, "*draws steps"]:
    """Each draw is given mean 0 and sd 1, over all its steps or the first few. A flat one is 0."""
    reference = values[..., :by_first]
    sd = np.where(np.ptp(reference, axis=-1) > 0, reference.std(-1), np.inf)
    return (values - reference.mean(-1, keepdims=True)) / sd[..., None]


def _interval(draws: Float[np.ndarray, "draws steps"]) -> Float[np.ndarray, "2 steps"]:
    # With Weibull's plotting positions, one more draw falls inside with exactly this probability.
    return np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0, method="weibull")
