"""QVIRL as a method of the command line."""

from dataclasses import dataclass

from baselines.contract import Task
from qvirl import Elbo, Features, GPPrior, ModelSettings, Posterior, fit_qvirl


@dataclass(frozen=True)
class QVIRL:
    name: str
    prior: GPPrior
    beta: float | None
    gamma: float
    features: Features
    form: str
    model: ModelSettings
    elbo: Elbo

    def fit(self, task: Task) -> Posterior:
        return fit_qvirl(
            task.demos,
            task.gather_auxiliary(),
            prior=self.prior,
            beta=self.beta,
            gamma=self.gamma,
            action_bounds=task.action_bounds,
            seed=task.seed,
            features=self.features,
            form=self.form,
            model=self.model,
            elbo=self.elbo,
            progress=task.progress,
        )
