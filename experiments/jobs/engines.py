"""The library's two engines, as methods of the command line."""

from dataclasses import dataclass, field, replace
from typing import Any

from baselines.contract import Policy, Task
from baselines.no_prior import ActionsOnly
from qvirl import Elbo, Features, ModelSettings, Nuts, fit_qvirl, fit_valuewalk
from qvirl.reward.priors import Prior
from qvirl.support.errors import require_count


@dataclass(frozen=True)
class Engine:
    """The settings of the model that the engines share."""

    name: str
    prior: Prior
    beta: float | None
    gamma: float
    features: Features
    form: str
    model: ModelSettings
    components: int = field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        require_count(components=self.components)

    def _arguments(self, task: Task) -> dict[str, Any]:
        settings = {name: value for name, value in vars(self).items() if name != "name"}
        if task.practice is not None:
            settings |= {"env": task.make_env, "practice": task.practice}
        gathers_its_own = task.practice is not None and task.practice.steps > 0
        return settings | {
            "demos": task.demos,
            "aux": None if gathers_its_own else task.gather_auxiliary(),
            "action_bounds": task.action_bounds,
            "action_count": task.action_count,
            "seed": task.seed,
            "progress": task.progress,
            "checkpoint": task.resume_folder,
            "watch": task.checkpoint,
        }


@dataclass(frozen=True)
class QVIRL(Engine):
    elbo: Elbo

    def fit(self, task: Task) -> Policy:
        return fit_qvirl(**self._arguments(task))


@dataclass(frozen=True)
class NoRewardPrior(Engine):
    """A control: QVIRL's clone and its error bars, with nothing that ties them to a reward."""

    elbo: Elbo

    def fit(self, task: Task) -> Policy:
        untied = replace(self, model=replace(self.model, bellman=False, comparisons=0.0))
        alone = replace(task, practice=None, gather_auxiliary=lambda: None)
        return ActionsOnly(fit_qvirl(**untied._arguments(alone)))


@dataclass(frozen=True)
class ValueWalk(Engine):
    nuts: Nuts

    def fit(self, task: Task) -> Policy:
        return fit_valuewalk(**self._arguments(task))
