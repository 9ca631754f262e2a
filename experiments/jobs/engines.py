"""The library's two engines, as methods of the command line."""

from dataclasses import dataclass, field, replace
from typing import Any

from baselines.contract import Policy, Task
from baselines.no_prior import ENDLESS_NUGGET, ActionsOnly
from qvirl import (
    Elbo,
    Features,
    GPPrior,
    InputError,
    ModelSettings,
    Nuts,
    Posterior,
    fit_qvirl,
    fit_valuewalk,
)
from qvirl.support.errors import require_count


@dataclass(frozen=True)
class Engine:
    """The settings of the model that the engines share."""

    name: str
    prior: GPPrior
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
        return settings | {
            "demos": task.demos,
            "aux": task.gather_auxiliary(),
            "action_bounds": task.action_bounds,
            "action_count": task.action_count,
            "seed": task.seed,
            "progress": task.progress,
        }


@dataclass(frozen=True)
class QVIRL(Engine):
    elbo: Elbo

    def fit(self, task: Task) -> Policy:
        return fit_qvirl(**self._arguments(task))


@dataclass(frozen=True)
class NoRewardPrior(Engine):
    """A control: QVIRL's networks, data and Gaussian, with the prior on the reward taken out."""

    elbo: Elbo

    def fit(self, task: Task) -> Policy:
        if task.action_count is not None or self.components > 1:
            raise InputError(f"{self.name} needs continuous actions, and one component")
        free = replace(self, features=replace(self.features, nugget=ENDLESS_NUGGET))
        posterior = fit_qvirl(**free._arguments(task))
        assert isinstance(posterior, Posterior)
        return ActionsOnly(posterior)


@dataclass(frozen=True)
class ValueWalk(Engine):
    nuts: Nuts

    def fit(self, task: Task) -> Policy:
        return fit_valuewalk(**self._arguments(task), checkpoint=task.resume_folder)
