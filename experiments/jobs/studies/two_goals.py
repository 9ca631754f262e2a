"""Methods against a posterior that is known to have two peaks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import jax
import numpy as np
import pandas as pd

from baselines.contract import Method, Policy, Task
from experiments.evaluation.report import Report
from experiments.evaluation.statistics import Metrics, prefixed
from experiments.jobs.studies.several import fit_each, load_each
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.tasks.worlds import two_goals as world
from experiments.tasks.worlds.two_goal_scoring import DRAWS, reference_draws, score
from qvirl import InputError

SHOWN_DRAWS = 300


@dataclass(frozen=True)
class TwoGoalJob:
    """Methods are given beta and gamma, and the prior if they take one."""

    name: str
    seed: int
    env: Mapping[str, Any]
    methods: Mapping[str, Method]

    def train(self, run: Run) -> dict[str, float]:
        truth = world.two_goal_world(self.seed, self.env["episodes"])
        task = Task(truth.demos, (-1, 1), _no_simulator, lambda: truth.aux, self.seed, run.progress)
        known = {"beta": world.BETA, "gamma": world.GAMMA, "prior": world.PRIOR}

        def fit(method: Any) -> Policy:
            told = {name: value for name, value in known.items() if hasattr(method, name)}
            return replace(method, **told).fit(task)

        return fit_each(
            {name: partial(fit, each) for name, each in self.methods.items()}, run.folder
        )

    @staticmethod
    def evaluate(folder: RunFolder, seed: int, env: Mapping[str, Any]) -> Report:
        exact = world.two_goal_world(seed, env["episodes"]).exact
        draws = reference_draws(exact, np.random.default_rng(seed))
        for name, posterior in load_each(folder).items():
            at_goals = posterior.reward(world.GOALS, np.zeros((2, 1)))
            rewards = at_goals.sample(jax.random.key(seed), DRAWS)
            draws[name] = np.linalg.solve(world.bumps(world.GOALS), rewards.T).T
        metrics: Metrics = {}
        for name, worths in draws.items():
            metrics |= prefixed(name, score(worths, exact))
        shown = [
            pd.DataFrame(worths[:SHOWN_DRAWS], columns=["first", "second"]).assign(method=name)
            for name, worths in draws.items()
        ]
        return Report(metrics, {"two_goals": pd.concat(shown)})


def _no_simulator() -> NoReturn:
    raise InputError("the two-goal world has no simulator")
