"""A posterior against a world's known answer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from baselines.contract import required_reward
from experiments.evaluation.calibration import best_choice_metrics, calibration_table, mass_table
from experiments.evaluation.mixing import reward_mixing
from experiments.evaluation.statistics import Metrics, coverage
from experiments.tasks.worlds.world import World
from qvirl import fit_qvirl
from qvirl.support.progress import silent


def fit_and_score(world: World, fit: Callable[..., Any] = fit_qvirl, **settings: Any) -> Metrics:
    return score(world, fit(world.demos, world.aux, **world.known | settings, progress=silent))


def score(world: World, posterior: Any) -> Metrics:
    """Gain is in nats a point over the prior. Errors are medians, in the exact posterior's sds."""
    steps, prior = world.test_steps, world.prior_reward()
    reward, best = required_reward(posterior, steps), posterior.best_action(steps.observations)
    log_density = stats.norm.logpdf(world.true_reward, reward.mean, reward.sd)
    metrics = {
        "reward_coverage": coverage(reward.interval(), world.true_reward),
        "gain": np.mean(log_density - stats.norm.logpdf(world.true_reward, prior.mean, prior.sd)),
        "largest_mean_shift_from_prior": np.max(np.abs(reward.mean - prior.mean) / prior.sd),
        "largest_sd_change_from_prior": np.max(np.abs(reward.sd / prior.sd - 1)),
    }
    if world.action_count is None:
        metrics["best_action_coverage"] = coverage(best.interval(), world.true_best_action)
        metrics["best_action_sd"] = np.sqrt(best.variance.mean())
    else:
        metrics |= best_choice_metrics(best, world.true_best_action)
    if (exact := world.exact) is not None:
        for name, ours, mean, sd in [
            ("reward", reward, exact.reward_mean, exact.reward_sd),
            ("best_action", best, exact.best_action_mean, exact.best_action_sd),
        ]:
            metrics[f"{name}_mean_error"] = np.median(np.abs(ours.mean - mean) / sd)
            metrics[f"{name}_sd_ratio"] = np.median(ours.sd / sd)
    if (known := world.weights) is not None and hasattr(posterior, "weights"):
        weights = posterior.weights
        metrics["weight_coverage"] = coverage(weights.interval(), known.true)
        metrics["weight_mean_error"] = np.median(np.abs(weights.mean - known.mean) / known.sd)
        metrics["weight_sd_ratio"] = np.median(weights.sd / known.sd)
    return metrics | reward_mixing(posterior, steps)


def calibration_curves(world: World, posterior: Any) -> pd.DataFrame:
    """With an exact posterior, coverage is its mass in each interval, which has no luck in it."""
    steps, exact = world.test_steps, world.exact
    reward, best = required_reward(posterior, steps), posterior.best_action(steps.observations)
    if exact is None:
        cases = ("reward", reward, world.true_reward), ("best action", best, world.true_best_action)
        return pd.concat(calibration_table(*case) for case in cases)
    return pd.concat(
        [
            mass_table("reward", reward, exact.reward_mean, exact.reward_sd),
            mass_table("best action", best, exact.best_action_mean, exact.best_action_sd),
        ]
    )
