"""What a policy makes of demonstrations that it has not seen."""

import numpy as np
import pandas as pd
from jaxtyping import Bool

from baselines.contract import Actions, InfersBestAction, Policy, PredictsExpert
from experiments.evaluation.calibration import best_choice_metrics, calibration_table
from experiments.evaluation.mixing import reward_mixing
from experiments.evaluation.report import Report
from experiments.evaluation.statistics import coverage
from qvirl import Transitions
from qvirl.data.bounds import Bounds

HELD_OUT_METRICS = (
    *("action_mse", "log_likelihood", "predictive_coverage"),
    *("best_action_sd", "best_action_coverage"),
)
NO_EXPERT = "the expert's policy is not known"
NO_PREDICTION = "the method gives no distribution over the expert's actions"


def on_held_out(
    policy: Policy, held_out: Transitions, expert: Policy | None, bounds: Bounds | None
) -> Report:
    """Without bounds, even infinite ones, the actions are discrete."""
    states = held_out.observations
    actions = held_out.actions[:, 0] if bounds is None else held_out.actions
    metrics, beliefs = reward_mixing(policy, held_out), {}
    if bounds is None:
        metrics["action_accuracy"] = float((policy.act(states) == actions).mean())
    else:
        metrics["action_mse"] = float(((policy.act(states) - actions) ** 2).mean())
    if isinstance(policy, PredictsExpert):
        predicted = policy.expert_action(states)
        metrics["log_likelihood"] = float(predicted.log_prob(actions).mean())
        beliefs["expert's action", "predictive_coverage"] = predicted, actions
    if isinstance(policy, InfersBestAction):
        best = policy.best_action(states)
        if bounds is not None:
            metrics["best_action_sd"] = float(best.variance.mean() ** 0.5)
        if expert is not None:
            beliefs["best action", "best_action_coverage"] = best, (truth := expert.act(states))
            if bounds is None:
                metrics |= best_choice_metrics(best, truth)

    curves = []
    for (quantity, metric), (belief, truth) in beliefs.items():
        counted = bounds is None or unsaturated(truth, bounds)
        curves.append(calibration_table(quantity, belief, truth, counted))
        if bounds is not None:
            metrics[metric] = coverage(belief.interval(), truth, counted)
    tables = {"calibration": pd.concat(curves)} if curves else {}
    reasons = {
        name: _why_not(name, policy, bounds) for name in HELD_OUT_METRICS if name not in metrics
    }
    return Report(dict.fromkeys(HELD_OUT_METRICS) | metrics, tables, reasons)


def unsaturated(actions: Actions, bounds: Bounds) -> Bool[np.ndarray, "n act"]:
    """An interval that reaches a bound covers a saturated entry for free, so those don't count."""
    low, high = (np.asarray(side, np.float32) for side in bounds)
    return (low < actions) & (actions < high)


def _why_not(metric: str, policy: Policy, bounds: Bounds | None) -> str:
    if bounds is None and metric != "log_likelihood":
        return "the actions are discrete"
    if not metric.startswith("best_action"):
        return NO_PREDICTION
    inferred = isinstance(policy, InfersBestAction)
    return NO_EXPERT if inferred else "the method has no posterior over the best action"
