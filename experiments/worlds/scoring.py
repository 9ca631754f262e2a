"""QVIRL's posterior against a world's known answer."""

from typing import Any

import numpy as np
from scipy import stats

from experiments.evaluation.statistics import Metrics, coverage
from experiments.worlds.world import World
from qvirl import fit_qvirl
from qvirl.progress import silent


def fit_and_score(world: World, **settings: Any) -> Metrics:
    """Gain is in nats a point over the prior. Errors are medians, in the exact posterior's sds."""
    known: dict[str, Any] = {"prior": world.prior, "beta": world.beta, "gamma": world.gamma}
    posterior = fit_qvirl(world.demos, world.aux, **known, progress=silent, **settings)
    observations, actions = world.test_observations, world.test_actions
    reward, best = posterior.reward(observations, actions), posterior.best_action(observations)
    z = np.hstack([observations, actions])
    prior_mean = world.prior.mean_at(z, observations.shape[1])
    prior_sd = np.sqrt(world.prior.variance_at(z))
    log_density = stats.norm.logpdf(world.true_reward, reward.mean, reward.sd)
    metrics = {
        "reward_coverage": coverage(reward.interval(), world.true_reward),
        "best_action_coverage": coverage(best.interval(), world.true_best_action),
        "gain": np.mean(log_density - stats.norm.logpdf(world.true_reward, prior_mean, prior_sd)),
        "best_action_sd": np.sqrt(best.variance.mean()),
        "largest_mean_shift_from_prior": np.max(np.abs(reward.mean - prior_mean) / prior_sd),
        "largest_sd_change_from_prior": np.max(np.abs(reward.sd / prior_sd - 1)),
    }
    if (exact := world.exact) is not None:
        for name, ours, mean, sd in [
            ("reward", reward, exact.reward_mean, exact.reward_sd),
            ("best_action", best, exact.best_action_mean, exact.best_action_sd),
        ]:
            metrics[f"{name}_mean_error"] = np.median(np.abs(ours.mean - mean) / sd)
            metrics[f"{name}_sd_ratio"] = np.median(ours.sd / sd)
    return metrics
