"""The QVIRL paper's gridworld study, one world a job."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from experiments.evaluation.report import Report
from experiments.evaluation.returns import normalize
from experiments.evaluation.statistics import Metrics, coverage, prefixed
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from qvirl import tabular
from qvirl.support.arrays import to_device
from qvirl.support.progress import silent

Rewards = tabular.GaussianRewards | tabular.SampledRewards

REFERENCES = ("valuewalk", "no_determinant")
LEVELS = (np.arange(2000) + 0.5) / 2000


@dataclass(frozen=True)
class GridworldJob:
    name: str
    seed: int
    env: Mapping[str, Any]
    methods: Mapping[str, Callable[..., Rewards]]

    def train(self, run: Run) -> dict[str, float]:
        known, costs = world_of(self.env, self.seed).known, {}
        for name, fit in self.methods.items():
            start = time.process_time()
            posterior = fit(**known, seed=self.seed, progress=silent)
            costs[f"{name}/cpu_seconds"] = time.process_time() - start
            posterior.save(run.folder.model / name)
        return costs

    @staticmethod
    def evaluate(folder: RunFolder, seed: int, env: Mapping[str, Any]) -> Report:
        world = world_of(env, seed)
        metrics: Metrics = {}
        posteriors = {path.name: tabular.load(path) for path in sorted(folder.model.glob("*/"))}
        quantiles = {name: posterior.quantiles(LEVELS) for name, posterior in posteriors.items()}
        for name, posterior in posteriors.items():
            scores = score(posterior, world)
            for reference in (other for other in REFERENCES if other in posteriors):
                # In one dimension, W1 is the mean gap between quantiles.
                by_state = np.abs(quantiles[name] - quantiles[reference]).mean(0)
                scores[f"w1_to_{reference}"] = float(by_state.mean())
                scores[f"worst_w1_to_{reference}"] = float(by_state.max())
            metrics |= prefixed(name, scores | getattr(posterior, "diagnostics", {}))
        return Report(metrics)


def world_of(env: Mapping[str, Any], seed: int) -> tabular.Gridworld:
    return tabular.random_gridworld(seed, **{k: v for k, v in env.items() if k != "id"})


def score(posterior: Rewards, world: tabular.Gridworld) -> Metrics:
    return {
        "log_density": float(posterior.log_prob(world.true_reward).mean()),
        "coverage": coverage(posterior.interval(), world.true_reward),
        "normalized_return": normalized_return(posterior.mean, world),
    }


def normalized_return(
    rewards: Float[np.ndarray, " states"], world: tabular.Gridworld
) -> float | None:
    """Of the policy that is best for `rewards`, from a uniform start: random is 0, optimal 1."""
    mdp, truth = tabular.MDP.of(world.transition, world.gamma), to_device(world.true_reward)

    def greedy(believed: np.ndarray) -> Float[np.ndarray, "states actions"]:
        """Equally good actions are equally likely, so that their order does not count."""
        future = np.asarray(mdp.future(mdp.optimal_values(to_device(believed))))
        return future >= future.max(1, keepdims=True) - 1e-6 * np.abs(future).max()

    policies = greedy(rewards), np.ones(world.transition.shape[:2]), greedy(world.true_reward)
    ours, random, best = (
        float(mdp.policy_values(to_device(policy / policy.sum(1, keepdims=True)), truth).mean())
        for policy in policies
    )
    return normalize(ours, random, best)
