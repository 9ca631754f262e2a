"""Opening a saved posterior of any kind."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qvirl.posterior.assemble import AnyPosterior
from qvirl.posterior.callables import with_callables
from qvirl.reward.priors import GPPrior
from qvirl.storage import load_model


def load(folder: str | Path, prior: GPPrior | None = None) -> Any:
    """Open any saved model. A user's own mean or kernel must be passed again in `prior`."""
    posterior = load_model(folder)
    if not isinstance(posterior, AnyPosterior):
        return posterior
    return replace(posterior, reward_process=with_callables(posterior.reward_process, prior))
