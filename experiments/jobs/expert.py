"""`qvirl expert`: train an agent on a task's true reward, or on a learned one."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from experiments.evaluation.report import Report
from experiments.evaluation.returns import final_episodes, return_metrics
from experiments.runs.folder import RunFolder
from experiments.runs.identity import hash_files
from experiments.runs.lifecycle import Run
from experiments.tasks.data.rewards import load_reward
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.simulator import Simulator
from qvirl.practice.snapshots import WEIGHTS_FILE, Snapshots
from qvirl.practice.training import Agent, Training
from qvirl.storage import load_model, save_model
from qvirl.support.errors import InputError, require_count


@dataclass(frozen=True)
class ExpertJob:
    """`reward` is a run of `qvirl fit`, and `resume` an earlier run of this command.

    `gamma` reaches the agent through its config.
    """

    seed: int
    agent: Agent
    env: Simulator
    evaluation_episodes: int
    reward: str | None = None
    transfer: bool = False
    gamma: float | None = None
    resume: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.env, Simulator):
            raise InputError("an agent needs a simulator, and env=none has none")
        require_count(0, seed=self.seed)
        require_count(evaluation_episodes=self.evaluation_episodes)

    def train(self, run: Run) -> dict[str, float]:
        # The name keeps other settings that are run in this folder from resuming these snapshots.
        own = run.folder.checkpoint / f"training-{run.provenance['fingerprint'][:10]}"
        learned = None if self.reward is None else load_reward(self.env, self.reward, self.transfer)
        training = Training(
            make_env=self.env.make if self.reward is None else RewardlessFactory(self.env.make),
            seed=self.seed,
            reward=learned,
            progress=run.progress,
            checkpoint=partial(save_model, folder=run.folder.checkpoint),
            snapshots=Snapshots(
                own, None if self.resume is None else _latest(self.resume), self._subject()
            ),
        )
        outcome = self.agent.train(training)
        save_model(outcome.actor, run.folder.model)
        return {"fit_seconds": outcome.seconds, "simulator_steps": outcome.steps}

    def _subject(self) -> dict[str, str]:
        reward = "the task's"
        if self.env.reward is not None:
            reward = json.dumps(self.env.reward, sort_keys=True)
        if self.reward is not None:
            model = RunFolder(Path(self.reward).expanduser()).model
            reward = f"the learned one with hash {hash_files(sorted(model.iterdir()))[:10]}"
        altered = {k: v for k in ("mass", "friction") if (v := getattr(self.env, k)) != 1}
        task = f"{self.env.id} {json.dumps(self.env.kwargs | altered, sort_keys=True)}"
        return {"task": task, "reward": reward}

    @staticmethod
    def evaluate(folder: RunFolder, seed: int, env: Simulator, evaluation_episodes: int) -> Report:
        policy = load_model(folder.model)
        episodes = final_episodes(policy, env, evaluation_episodes, seed)
        report = Report(return_metrics(episodes, env, None, seed))
        report.skip("an agent has no demonstrator", "demonstrator_return", "normalized_return")
        return report


def _latest(run: str) -> Path:
    checkpoint = RunFolder(Path(run).expanduser()).checkpoint
    found = list(checkpoint.glob(f"training-*/{WEIGHTS_FILE}"))
    if not found:
        raise InputError(f"cannot resume {run}: there is no {checkpoint}/training-*/{WEIGHTS_FILE}")
    return max(found, key=lambda path: path.stat().st_mtime).parent
