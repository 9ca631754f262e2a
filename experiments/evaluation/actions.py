"""How well a policy predicts the expert's actions, and how well it knows its own error."""

import numpy as np
import pandas as pd
from jaxtyping import Bool

from baselines.contract import Actions, InfersBestAction, Observations, Policy, PredictsExpert
from experiments.evaluation.statistics import Metrics, coverage
from qvirl import Transitions
from qvirl.units import Bounds


def unsaturated(actions: Actions, bounds: Bounds) -> Bool[np.ndarray, "n act"]:
    """An interval that reaches a bound covers a saturated entry for free, so those don't count."""
    return (np.asarray(bounds[0], np.float32) < actions) & (
        actions < np.asarray(bounds[1], np.float32)
    )


def held_out_metrics(policy: Policy, held_out: Transitions, bounds: Bounds) -> Metrics:
    observations, actions = held_out.observations, held_out.actions
    metrics: Metrics = {"action_mse": float(np.mean((policy.act(observations) - actions) ** 2))}
    if isinstance(policy, PredictsExpert):
        predictive = policy.expert_action(observations)
        metrics["log_likelihood"] = float(predictive.log_prob(actions).mean())
        free = unsaturated(actions, bounds)
        metrics["predictive_coverage"] = coverage(predictive.interval(), actions, free)
    return metrics


def best_action_metrics(
    policy: InfersBestAction, observations: Observations, expert: Policy | None, bounds: Bounds
) -> Metrics:
    best = policy.best_action(observations)
    metrics: Metrics = {"best_action_sd": float(np.sqrt(best.variance.mean()))}
    if expert is not None:
        truth = expert.act(observations)
        metrics["best_action_coverage"] = coverage(
            best.interval(), truth, unsaturated(truth, bounds)
        )
    return metrics


def uncertainty_table(
    mean: Actions, variance: Actions, truth: Actions, quantity: str
) -> pd.DataFrame:
    """Each state's stated sd and actual error, as root mean squares over action dimensions."""
    sd, error = np.sqrt(variance.mean(1)), np.sqrt(((mean - truth) ** 2).mean(1))
    return pd.DataFrame({"quantity": quantity, "sd": sd, "error": error})
