"""Active queries in one random gridworld."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from experiments.evaluation.report import Report
from experiments.jobs.studies.gridworlds import score, world_of
from experiments.jobs.studies.rounds import STRATEGIES, report_rounds
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.runs.seeds import Stream
from qvirl import tabular
from qvirl.storage import load_model, save_model
from qvirl.support.errors import require_choice, require_count
from qvirl.support.progress import silent
from qvirl.tabular.queries import information_gain, regret_risk

DRAWS = 100


@dataclass(frozen=True)
class GridQueryJob:
    """Each query is an episode of `env.length` steps from a state that the strategy chooses."""

    name: str
    seed: int
    env: Mapping[str, Any]
    strategies: Sequence[str]
    rounds: int
    steps: int

    def __post_init__(self) -> None:
        require_count(rounds=self.rounds, steps=self.steps)
        for strategy in self.strategies:
            require_choice("strategies", strategy, STRATEGIES)

    def train(self, run: Run) -> dict[str, float]:
        unasked = world_of(self.env, self.seed)
        costs, first = {}, self._fit(unasked)
        for strategy in self.strategies:
            start, rng = time.process_time(), Stream.QUERIES.generator(self.seed)
            world, posteriors = unasked, [first]
            for _ in range(self.rounds):
                worth = self._worth(strategy, world, posteriors[-1], rng)
                state = np.where(world.terminal, -np.inf, worth).argmax()
                world = world.demonstrate([int(state)], self.env["length"], rng)
                posteriors.append(self._fit(world))
            save_model(tuple(posteriors), run.folder.model / strategy)
            costs[f"{strategy}/cpu_seconds"] = time.process_time() - start
            costs[f"{strategy}/demonstrated_steps"] = len(world.states)
        return costs

    @staticmethod
    def evaluate(
        folder: RunFolder, seed: int, env: Mapping[str, Any], strategies: Sequence[str]
    ) -> Report:
        world = world_of(env, seed)
        fits = {name: load_model(folder.model / name) for name in strategies}
        return report_rounds({name: [score(p, world) for p in each] for name, each in fits.items()})

    def _fit(self, world: tabular.Gridworld) -> tabular.GaussianRewards:
        return tabular.fit_qvirl(**world.known, steps=self.steps, progress=silent)

    def _worth(
        self,
        strategy: str,
        world: tabular.Gridworld,
        posterior: tabular.GaussianRewards,
        rng: np.random.Generator,
    ) -> np.ndarray:
        if strategy == "random":
            return rng.random(len(world.terminal))
        mdp = tabular.MDP.of(world.transition, world.gamma)
        draws = posterior.sample_rewards(jax.random.key(rng.integers(2**31)), DRAWS)
        if strategy == "regret":
            return regret_risk(mdp, draws)
        return information_gain(mdp, draws, world.beta, self.env["length"], rng)
