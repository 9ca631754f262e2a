"""A policy's return in the simulator."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from baselines.contract import Policy
from experiments.evaluation.report import Report
from experiments.evaluation.statistics import Metrics
from experiments.runs.seeds import Stream
from experiments.tasks.simulation.rollouts import episode_returns, random_actions, roll_out
from experiments.tasks.simulation.simulator import Simulator
from qvirl import Transitions

# A policy on the way to the final one plays this share of as many episodes.
STAGE_SHARE = 0.3


def final_episodes(
    policy: Policy, simulator: Simulator, count: int, seed: int
) -> list[Transitions]:
    return roll_out(simulator.make, policy.act, [0.0] * count, Stream.RETURN.generator(seed))


def return_metrics(
    episodes: Sequence[Transitions], simulator: Simulator, demonstrator: float | None, seed: int
) -> Metrics:
    returns, quiet = episode_returns(episodes), [0.0] * len(episodes)
    rng = Stream.RANDOM_RETURN.generator(seed)
    aimless = roll_out(simulator.make, random_actions(simulator.spaces.actions, rng), quiet, rng)
    mean, random = float(np.mean(returns)), float(np.mean(episode_returns(aimless)))
    return {
        "return": mean,
        "return_sd": float(np.std(returns, ddof=1)) if len(episodes) > 1 else None,
        "random_return": random,
        "demonstrator_return": demonstrator,
        "normalized_return": normalize(mean, random, demonstrator),
    }


def learning_curve(
    stages: Sequence[tuple[int, Policy | None]],
    simulator: Simulator,
    episodes: int,
    seed: int,
    final: Metrics,
) -> Report:
    """The normalised return by the simulator steps taken. None stands for the `final` policy."""
    if final["normalized_return"] is None:
        return Report({})
    count = math.ceil(STAGE_SHARE * episodes)

    def score(policy: Policy | None) -> float | None:
        if policy is None:
            return final["normalized_return"]
        return normalized_like(final, final_episodes(policy, simulator, count, seed))

    rows = [("normalized_return", steps, score(policy)) for steps, policy in stages]
    return Report({}, {"steps": pd.DataFrame(rows, columns=["quantity", "steps", "value"])})


def normalized_like(final: Metrics, episodes: Sequence[Transitions]) -> float | None:
    """The mean return of another policy's `episodes`, on the scale of the `final` policy's."""
    random, mean = final["random_return"], float(np.mean(episode_returns(episodes)))
    assert random is not None
    return normalize(mean, random, final["demonstrator_return"])


def normalize(value: float, random: float, demonstrator: float | None) -> float | None:
    """Random actions score 0 and the demonstrator 1, which needs a demonstrator who beats them."""
    if demonstrator is None or demonstrator <= random:
        return None
    return (value - random) / (demonstrator - random)
