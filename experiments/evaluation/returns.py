"""A policy's return in the simulator."""

from collections.abc import Sequence

import numpy as np

from baselines.contract import Policy
from experiments.evaluation.statistics import Metrics
from experiments.runs.seeds import Stream
from experiments.tasks.simulation.rollouts import episode_returns, random_actions, roll_out
from experiments.tasks.simulation.simulator import Simulator
from qvirl import Transitions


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


def normalize(value: float, random: float, demonstrator: float | None) -> float | None:
    """Random actions score 0 and the demonstrator 1, which needs a demonstrator who beats them."""
    if demonstrator is None or demonstrator <= random:
        return None
    return (value - random) / (demonstrator - random)
