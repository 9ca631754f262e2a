"""A user's own mean or kernel cannot be saved, so its values at a few probe points are."""

from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
from jaxtyping import Float

from qvirl.posterior.reward import RewardProcess
from qvirl.reward.priors import GPPrior
from qvirl.storage import is_storable, storable
from qvirl.support.errors import InputError

PROBES = 32
PASS_IT_AGAIN = (
    "this posterior was fitted with your own mean or kernel, which cannot be saved. "
    "Pass the same prior again: qvirl.load(folder, prior=...)"
)


@storable("user_callable")
@dataclass(frozen=True, eq=False)
class Placeholder:
    probe_values: Float[np.ndarray, "probes ..."]

    def __call__(self, *arguments: object) -> NoReturn:
        raise InputError(PASS_IT_AGAIN)


def without_callables(process: RewardProcess) -> RewardProcess:
    parts = {
        name: part if is_storable(part) else Placeholder(_probe(name, process.prior, process))
        for name, part in vars(process.prior).items()
    }
    return replace(process, prior=GPPrior(**parts))


def with_callables(process: RewardProcess, given: GPPrior | None) -> RewardProcess:
    """Take the given prior in place of the saved one, once it proves to be the same."""
    saved = process.prior
    if given is None:
        if any(isinstance(part, Placeholder) for part in vars(saved).values()):
            raise InputError(PASS_IT_AGAIN)
        return process
    # The saved lengths include the smoothness already.
    lengths = np.asarray(getattr(saved.kernel, "lengthscale", 1.0), float)
    given = given.with_default_lengthscale(lengths / getattr(given.kernel, "smoothness", 1.0))
    for name, part in vars(saved).items():
        expected = (
            part.probe_values if isinstance(part, Placeholder) else _probe(name, saved, process)
        )
        tolerance = 1e-5 * np.abs(expected).max()
        if not np.allclose(_probe(name, given, process), expected, rtol=0, atol=tolerance):
            raise InputError(
                f"the prior's {name} is not the one that this posterior was fitted with"
            )
    return replace(process, prior=given)


def _probe(name: str, prior: GPPrior, process: RewardProcess) -> Float[np.ndarray, "probes ..."]:
    inputs = process.inputs
    z = inputs[:: len(inputs) // PROBES + 1] if len(inputs) else np.eye(inputs.shape[1])
    return prior.mean_at(z, process.observation_dim) if name == "mean" else prior.covariance(z, z)
