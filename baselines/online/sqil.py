"""Soft Q imitation learning (Reddy et al., 2020)."""

from dataclasses import dataclass

from baselines.contract import Task
from baselines.online.imitation import OnlineImitator
from qvirl.practice.actors import PractisedActor


@dataclass(frozen=True)
class SQIL(OnlineImitator):
    """A demonstrated step earns 1, and each of the agent's own earns 0."""

    def fit(self, task: Task) -> PractisedActor:
        training, _, train = self.prepare(task)
        return train(self.agent, training)[0]
