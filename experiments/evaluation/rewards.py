"""A learned reward, and the controls, against the true reward on a pool of episodes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from jaxtyping import Float

from baselines.behaviour_cloning import AnyClone
from baselines.contract import Policy, learned_reward, required_reward
from experiments.evaluation.report import Report
from experiments.evaluation.reward_intervals import INTERVAL_METRICS, interval_metrics, pair_metrics
from experiments.evaluation.shaping import Reward, epic_distance, unshaped_distance
from experiments.evaluation.statistics import Metrics, linear_agreement, rank_agreement
from experiments.tasks.simulation.probing import Probes
from experiments.tasks.simulation.rollouts import true_rewards
from qvirl import Transitions
from qvirl.reward.terms import ALIVE

Steps = Float[np.ndarray, " steps"]

AGREEMENTS = "pearson_steps", "spearman_steps", "spearman_segments", "spearman_episodes"
METHOD_METRICS = (
    *(f"pool_reward_{name}" for name in (*AGREEMENTS, "unshaped_distance")),
    *INTERVAL_METRICS,
    "leading_term_true",
)
NO_REWARD = "the method learns no reward"


def judge_reward(
    policy: Policy,
    pool: Sequence[Transitions],
    control: AnyClone | None = None,
    true_coordinates: Sequence[str] = (),
    segment_length: int = 25,
) -> Report:
    """Measure a policy's reward, and the controls, as docs/evaluation.md describes.

    Args:
        policy: Anything with `reward(observations, actions)` or `implied_reward(steps)`. Its
            `returns(episodes)` and `summary()` are used too, if it has them.
        pool: Episodes that carry their true rewards.
        control: A clone, whose log density is then judged as if it were a reward.
        true_coordinates: The names of the coordinates that the true reward depends on.
        segment_length: The number of steps in a segment.
    """
    steps = Transitions.concatenate(pool)
    elapsed = np.concatenate([np.arange(len(episode), dtype=float) for episode in pool])
    scores = {"elapsed": elapsed, "constant": np.ones_like(elapsed)}
    if control is not None:
        scores["clone"] = _log_density(control, steps)
    if (learned := learned_reward(policy, steps)) is not None:
        scores["reward"] = learned.mean

    report = Report({})
    for name, values in reversed(scores.items()):
        report.metrics |= agreement(f"pool_{name}", values, pool, segment_length)
        if name in ("reward", "clone"):
            distance = unshaped_distance(values, true_rewards(steps), steps)
            report.metrics[f"pool_{name}_unshaped_distance"] = distance
    if learned is None:
        report.skip(NO_REWARD, *METHOD_METRICS)
    else:
        report.metrics |= interval_metrics(policy, steps)
        report.add(pair_metrics(policy, pool))
        report.add(leading_term(policy, true_coordinates))
    return report


def agreement(
    name: str, scores: Steps, episodes: Sequence[Transitions], segment_length: int
) -> Metrics:
    """Correlations over steps, over segments of equal length, and over whole episodes.

    Episodes that terminate differ in length, so their ranks also test the bonus for staying alive.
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

    def over(spans: list[slice]) -> float | None:
        sums = ([values[span].sum(dtype=float) for span in spans] for values in (scores, truth))
        return rank_agreement(*map(np.array, sums))

    values = linear_agreement(scores, truth), rank_agreement(scores, truth)
    return {
        f"{name}_{kind}": value
        for kind, value in zip(AGREEMENTS, (*values, over(segments), over(whole)), strict=True)
    }


def leading_term(policy: Policy, true_coordinates: Sequence[str]) -> Report:
    """Whether the posterior's leading term is in a coordinate that the true reward depends on.

    The bonus for staying alive is passed over, since naming it says nothing about the task.
    """
    terms = policy.summary().index if hasattr(policy, "summary") else []
    coordinates = [term.removesuffix("^2") for term in terms if term != ALIVE]
    if not coordinates:
        return Report.skipping("the method's reward has no named terms", "leading_term_true")
    if not set(true_coordinates) & set(coordinates):
        reason = "the true reward's terms are not known, or not by the posterior's names"
        return Report.skipping(reason, "leading_term_true")
    return Report({"leading_term_true": float(coordinates[0] in true_coordinates)})


def epic_metrics(policy: Policy, control: AnyClone, probes: Probes) -> Metrics:
    rewards: dict[str, Reward] = {
        "reward_epic": lambda steps: required_reward(policy, steps).mean,
        "clone_epic": partial(_log_density, control),
    }
    return {name: epic_distance(reward, true_rewards, probes) for name, reward in rewards.items()}


def _log_density(control: AnyClone, steps: Transitions) -> Steps:
    return control.expert_action(steps.observations).log_prob(steps.actions)
