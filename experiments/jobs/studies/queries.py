"""Active queries in a simulator: the expert takes over from the apprentice for a few steps."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from baselines.contract import Task
from experiments.evaluation.report import Report
from experiments.evaluation.returns import final_episodes, return_metrics
from experiments.evaluation.statistics import Metrics
from experiments.jobs.engines import QVIRL
from experiments.jobs.studies.query_worth import WORTH
from experiments.jobs.studies.rounds import STRATEGIES, report_rounds
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.runs.seeds import Stream
from experiments.tasks.data.auxiliary import AuxiliarySource
from experiments.tasks.data.demonstrations import Demonstrations, DemonstrationSource
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.rollouts import Episode
from experiments.tasks.simulation.simulator import Simulator
from qvirl import InputError, Posterior, Transitions
from qvirl.storage import load_model, save_model
from qvirl.support.errors import require_choice, require_count

EPISODE_LENGTH = 250


@dataclass(frozen=True)
class QueryJob:
    """In each round the apprentice plays `queries` episodes, and asks once in each."""

    name: str
    seed: int
    env: Simulator
    method: QVIRL
    demos: DemonstrationSource
    auxiliary: AuxiliarySource
    strategies: Sequence[str]
    rounds: int
    queries: int
    query_length: int
    episodes: int

    def __post_init__(self) -> None:
        require_count(rounds=self.rounds, queries=self.queries, query_length=self.query_length)
        for strategy in self.strategies:
            require_choice("strategies", strategy, STRATEGIES)
        if self.env.spaces.bounds is None or self.method.components > 1:
            raise InputError("queries need continuous actions, and one component")

    def train(self, run: Run) -> dict[str, float]:
        demos, make_env = self.demos.load(self.env, self.seed), RewardlessFactory(self.env.make)
        if demos.expert is None:
            raise InputError("queries need an expert to ask. Give demos.expert=RUN")
        save_model(demos, run.folder.demonstrations)
        spaces = self.env.spaces
        read = partial(self.demos.read, env=self.env, spaces=spaces)
        aux = self.auxiliary.gather(demos, spaces, read, make_env, self.seed)
        task = Task(demos.training, spaces.bounds, make_env, lambda: aux, self.seed)
        first = self._fit(task, demos.training)
        for strategy in self.strategies:
            rng, steps, posteriors = Stream.QUERIES.generator(self.seed), [demos.training], [first]
            for done in range(1, self.rounds + 1):
                steps += [
                    self._ask(strategy, posteriors[-1], demos, task, rng)
                    for _ in range(self.queries)
                ]
                posteriors.append(self._fit(task, Transitions.concatenate(steps)))
                run.progress(strategy, done, self.rounds, {"steps": sum(map(len, steps))})
            save_model(tuple(posteriors), run.folder.model / strategy)
        return {}

    @staticmethod
    def evaluate(
        folder: RunFolder, seed: int, env: Simulator, strategies: Sequence[str], episodes: int
    ) -> Report:
        demos: Demonstrations = load_model(folder.demonstrations)

        def score(posterior: Posterior) -> Metrics:
            final = final_episodes(posterior, env, episodes, seed)
            metrics = return_metrics(final, env, demos.demonstrator_return, seed)
            if demos.held_out is not None:
                predicted = posterior.expert_action(demos.held_out.observations)
                metrics["log_likelihood"] = float(predicted.log_prob(demos.held_out.actions).mean())
            return {name: metrics.get(name) for name in ("normalized_return", "log_likelihood")}

        fits = {name: load_model(folder.model / name) for name in strategies}
        return report_rounds({name: list(map(score, each)) for name, each in fits.items()})

    def _fit(self, task: Task, demos: Transitions) -> Posterior:
        posterior = self.method.fit(replace(task, demos=demos))
        assert isinstance(posterior, Posterior)
        return posterior

    def _ask(
        self,
        strategy: str,
        posterior: Posterior,
        demos: Demonstrations,
        task: Task,
        rng: np.random.Generator,
    ) -> Transitions:
        """The chosen state is reached by playing the apprentice's actions again."""
        assert demos.expert is not None
        seed = rng.integers(2**31)
        with closing(task.make_env()) as env:
            attempt = Episode(env, 0.0, np.random.default_rng(seed), EPISODE_LENGTH)
            while not attempt.over:
                attempt.step(posterior.act(attempt.observation))
            own = attempt.transitions()
            worth = rng.random(len(own))
            if strategy != "random":
                worth = WORTH[strategy](posterior, own.observations)
            handover = int(worth.argmax())
            again = Episode(env, 0.0, np.random.default_rng(seed), handover + self.query_length)
            for action in own.actions[:handover]:
                again.step(action)
            again.noise = self.demos.noise
            while not again.over:
                again.step(demos.expert.act(again.observation[None])[0])
            return again.transitions()[handover:]
