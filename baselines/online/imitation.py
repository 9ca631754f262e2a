"""What the online methods share, which is all of the apprentice's practice but its reward."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from baselines.behaviour_cloning import BehaviourCloning
from baselines.contract import Task
from qvirl import InputError
from qvirl.data.bounds import as_box
from qvirl.practice.actors import PractisedActor
from qvirl.practice.imitation import first_tries, imitate
from qvirl.practice.inputs import Inputs
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.rollouts import no_reward
from qvirl.practice.snapshots import Snapshots, fingerprint
from qvirl.practice.training import Outcome, Training

Train = Callable[[OffPolicyAgent, Training], tuple[PractisedActor, Outcome]]


@dataclass(frozen=True)
class OnlineImitator:
    """An `agent` that starts from a `clone`, and keeps the demonstrations in its batches."""

    name: str
    agent: OffPolicyAgent
    clone: BehaviourCloning = field(default=BehaviourCloning(), kw_only=True)

    def __post_init__(self) -> None:
        if not 0 < 2 * self.agent.demo_rows <= self.agent.batch_size:
            raise InputError(
                f"{self.name} needs demo_share to fill at least one row of each batch, and at "
                f"most half, but it is {self.agent.demo_share} of {self.agent.batch_size}"
            )

    def prepare(self, task: Task) -> tuple[Training, Inputs, Train]:
        """Clone, and take the first tries. The training pays 1 for demonstrated steps alone."""
        demos = task.demos
        if as_box(task.action_bounds, demos.action_dim) is None:
            raise InputError(f"{self.name} needs bounded continuous actions")
        clone = self.clone.fit(task).act
        tries = first_tries(self.agent, task.make_env, clone, task.seed)
        inputs = Inputs.of(demos, tries, np.random.default_rng(task.seed))
        training = Training(
            task.make_env,
            task.seed,
            no_reward,
            task.progress,
            task.checkpoint,
            earlier=tries,
            demos=demos,
        )
        if task.resume_folder is not None:
            folder = task.resume_folder / f"training-{fingerprint(demos, self, task.seed)}"
            training = replace(training, snapshots=Snapshots(folder))
        return training, inputs, partial(imitate, inputs=inputs)
