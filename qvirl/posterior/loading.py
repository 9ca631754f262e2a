"""Opening a saved posterior of any kind."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qvirl.posterior.callables import needs_callables, with_callables
from qvirl.posterior.posterior import Posterior
from qvirl.reward.priors import Prior
from qvirl.storage import load_model


def load(folder: str | Path, prior: Prior | None = None) -> Any:
    """Open any saved model.

    Args:
        folder: Where the model was saved, such as a run's `model` folder.
        prior: The prior of the fit, if it had a mean, a kernel or features of your own. Functions
            cannot be saved, so these are passed again, and checked against stored values.
    """
    model = load_model(folder)
    return with_prior(model, prior) if isinstance(model, Posterior) else model


def lacks_functions(model: Any) -> bool:
    """Whether a model, as it was saved, needs its prior's own functions again."""
    return isinstance(model, Posterior) and needs_callables(model.rewards.basis)


def with_prior(model: Posterior, prior: Prior | None) -> Posterior:
    basis = with_callables(model.rewards.basis, prior)
    return replace(model, rewards=replace(model.rewards, basis=basis))
