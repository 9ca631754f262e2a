"""`qvirl expert`: train an agent on a task's true reward."""

import time
from dataclasses import dataclass
from functools import partial

from baselines.agents.off_policy import OffPolicyAgent
from experiments.evaluation.protocol import Report
from experiments.evaluation.returns import return_metrics
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.simulation.simulator import Simulator
from qvirl.errors import require_count
from qvirl.storage import load_model, save_model


@dataclass(frozen=True)
class ExpertJob:
    seed: int
    agent: OffPolicyAgent
    env: Simulator
    evaluation_episodes: int

    def __post_init__(self) -> None:
        require_count(0, seed=self.seed)
        require_count(evaluation_episodes=self.evaluation_episodes)

    def train(self, run: Run) -> dict[str, float]:
        start = time.perf_counter()
        with self.env.make() as env:
            checkpoint = partial(save_model, folder=run.folder.checkpoint)
            policy = self.agent.train(env, self.seed, run.progress, checkpoint)
        save_model(policy, run.folder.model)
        return {"fit_seconds": time.perf_counter() - start, "simulator_steps": self.agent.steps}

    def evaluate(self, folder: RunFolder) -> Report:
        policy = load_model(folder.model)
        return Report(return_metrics(policy, self.env, None, self.evaluation_episodes, self.seed))
