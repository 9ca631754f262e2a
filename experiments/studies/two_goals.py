"""Methods against a posterior that is known to have two peaks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy import interpolate, optimize, stats

from baselines.contract import Method, Policy, Task
from experiments.evaluation.report import Report
from experiments.evaluation.statistics import Metrics, prefixed
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.studies.several import fit_each
from experiments.worlds import two_goals as world
from experiments.worlds.two_goals import Worths
from qvirl import InputError
from qvirl.storage import load_model

DRAWS, SHOWN_DRAWS, DIRECTIONS = 4000, 300, 36


@dataclass(frozen=True)
class TwoGoalJob:
    """Methods are given beta and gamma, and the prior if they take one."""

    name: str
    seed: int
    env: Mapping[str, Any]
    methods: Mapping[str, Method]

    def train(self, run: Run) -> dict[str, float]:
        truth = world.two_goal_world(self.seed, self.env["episodes"])
        task = Task(
            truth.demos,
            (-1, 1),
            _no_simulator,
            lambda: truth.aux,
            self.seed,
            run.progress,
            lambda _: None,
        )
        known = {"beta": world.BETA, "gamma": world.GAMMA, "prior": world.PRIOR}

        def fit(method: Any) -> Policy:
            told = {name: value for name, value in known.items() if hasattr(method, name)}
            return replace(method, **told).fit(task)

        return fit_each(
            {name: partial(fit, each) for name, each in self.methods.items()}, run.folder
        )

    def evaluate(self, folder: RunFolder) -> Report:
        exact = world.two_goal_world(self.seed, self.env["episodes"]).exact
        draws = _references(exact, np.random.default_rng(self.seed))
        for path in sorted(folder.model.glob("*")):
            at_goals = load_model(path).reward(world.GOALS, np.zeros((2, 1)))
            rewards = at_goals.sample(jax.random.key(self.seed), DRAWS)
            draws[path.name] = np.linalg.solve(world.bumps(world.GOALS), rewards.T).T
        metrics: Metrics = {}
        for name, worths in draws.items():
            metrics |= prefixed(name, score(worths, exact))
        shown = [
            pd.DataFrame(worths[:SHOWN_DRAWS], columns=["first", "second"]).assign(method=name)
            for name, worths in draws.items()
        ]
        return Report(metrics, {"two_goals": pd.concat(shown)})


def score(draws: Worths, exact: Float[np.ndarray, " points"]) -> Metrics:
    """`sliced_w1` is in prior sds. `plausible_share` counts draws in the exact 95% region."""
    points, angles = world.grid(), np.linspace(0, np.pi, DIRECTIONS, endpoint=False)
    distances = [
        stats.wasserstein_distance(draws @ direction, points @ direction, v_weights=exact)
        for direction in np.column_stack([np.cos(angles), np.sin(angles)])
    ]
    ranked = np.sort(exact)[::-1]
    plausible = (exact >= ranked[np.searchsorted(ranked.cumsum(), 0.95)]).reshape(
        len(world.WORTHS), -1
    )
    cells = np.abs(draws[..., None] - world.WORTHS).argmin(-1)
    return {
        "sliced_w1": float(np.mean(distances)),
        "plausible_share": float(plausible[*cells.T].mean()),
        "lesser_goal_share": float(0.5 - abs(np.mean(draws[:, 1] > draws[:, 0]) - 0.5)),
    }


def _references(exact: Float[np.ndarray, " points"], rng: np.random.Generator) -> dict[str, Worths]:
    """Draws of the exact posterior, of two Gaussians that were fitted to it, and of the prior."""
    half = (world.WORTHS[1] - world.WORTHS[0]) / 2
    draws = rng.choice(world.grid(), DRAWS, p=exact) + rng.uniform(-half, half, (DRAWS, 2))
    return {
        "exact": draws,
        "matched_gaussian": rng.multivariate_normal(draws.mean(0), np.cov(draws.T), DRAWS),
        "best_elbo_gaussian": _variational(exact, rng),
        "prior": rng.standard_normal((DRAWS, 2)),
    }


def _variational(exact: Float[np.ndarray, " points"], rng: np.random.Generator) -> Worths:
    """Draws of the Gaussian with the highest ELBO: QVIRL's answer, if its Q were exact."""
    table = np.log(exact + 1e-300).reshape(len(world.WORTHS), -1)
    log_density = interpolate.RectBivariateSpline(world.WORTHS, world.WORTHS, table)
    noise = rng.standard_normal((DRAWS, 2))

    def draws(x: Float[np.ndarray, " 5"]) -> Worths:
        return x[:2] + noise @ np.array([[np.exp(x[2]), x[4]], [0, np.exp(x[3])]])

    start = np.array([*world.grid()[exact.argmax()], -2, -2, 0])
    best = optimize.minimize(lambda x: -log_density.ev(*draws(x).T).mean() - x[2] - x[3], start)
    return draws(best.x)


def _no_simulator() -> NoReturn:
    raise InputError("the two-goal world has no simulator")
