"""How far one posterior is from another, at the same points."""

import numpy as np

from baselines.contract import InfersBestAction, Policy, learned_reward
from experiments.evaluation.statistics import Metrics
from qvirl import Transitions
from qvirl.data.discrete_actions import Choices
from qvirl.posterior.distributions import Prediction


def distances(policy: Policy, reference: Policy, steps: Transitions) -> Metrics:
    """Whatever both offer. Shifts are in the reference's sds, and all are medians over points."""
    metrics: Metrics = {}
    ours, theirs = learned_reward(policy, steps), learned_reward(reference, steps)
    if ours and theirs:
        metrics |= between("reward", ours, theirs)
    if isinstance(policy, InfersBestAction) and isinstance(reference, InfersBestAction):
        best, other = (each.best_action(steps.observations) for each in (policy, reference))
        if isinstance(best, Choices):
            gaps = np.abs(best.probabilities - other.probabilities).sum(1)
            metrics["best_action_total_variation"] = float(gaps.mean() / 2)
        else:
            metrics |= between("best_action", best, other)
    return metrics


def between(name: str, ours: Prediction, reference: Prediction) -> Metrics:
    spread = reference.sd.clip(np.finfo(np.float32).tiny)
    return {
        f"{name}_shift": float(np.median(np.abs(ours.mean - reference.mean) / spread)),
        f"{name}_width": float(np.median(ours.sd / spread)),
    }
