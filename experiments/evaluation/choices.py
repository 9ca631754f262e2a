"""How well a policy predicts an expert's discrete actions, and how well it knows its own error."""

import numpy as np
from jaxtyping import Int

from baselines.contract import InfersBestAction, Policy, PredictsExpert
from experiments.evaluation.statistics import Metrics
from qvirl import Transitions
from qvirl.discrete_actions import Choices


def held_out_choice_metrics(
    policy: Policy, held_out: Transitions, expert: Policy | None
) -> Metrics:
    observations, actions = held_out.observations, held_out.actions[:, 0]
    metrics: Metrics = {"action_accuracy": float(np.mean(policy.act(observations) == actions))}
    if isinstance(policy, PredictsExpert):
        metrics["log_likelihood"] = float(
            policy.expert_action(observations).log_prob(actions).mean()
        )
    if isinstance(policy, InfersBestAction) and expert is not None:
        metrics |= best_choice_metrics(policy.best_action(observations), expert.act(observations))
    return metrics


def best_choice_metrics(best: Choices, truth: Int[np.ndarray, " n"]) -> Metrics:
    """A calibrated posterior is right as often as it is confident."""
    return {
        "best_action_accuracy": float(np.mean(best.mode == truth)),
        "best_action_confidence": float(best.probabilities.max(1).mean()),
    }
