"""A user's own features, mean or kernel cannot be saved, so their values at a few points are."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from jaxtyping import Float

from qvirl.reward.basis import RewardBasis
from qvirl.reward.priors import FeaturePrior, GPPrior, Prior
from qvirl.storage import is_storable, storable
from qvirl.support.errors import InputError

PROBES = 32
PASS_IT_AGAIN = (
    "this posterior was fitted with your own features, mean or kernel, which cannot be saved. "
    "Pass the same prior again: qvirl.load(folder, prior=...)"
)


@storable("user_callable")
@dataclass(frozen=True, eq=False)
class Placeholder:
    probe_values: Float[np.ndarray, "probes ..."]

    def __call__(self, *arguments: object) -> NoReturn:
        raise InputError(PASS_IT_AGAIN)


def without_callables(basis: RewardBasis) -> RewardBasis:
    own = {name: part for name, part in _functions(basis).items() if not is_storable(part)}
    return _with_functions(basis, {name: Placeholder(_probe(name, basis)) for name in own})


def needs_callables(basis: RewardBasis) -> bool:
    return any(isinstance(part, Placeholder) for part in _functions(basis).values())


def with_callables(basis: RewardBasis, given: Prior | None) -> RewardBasis:
    """Take the given prior's functions in place of the saved ones, once they prove the same."""
    saved = _functions(basis)
    if isinstance(given, GPPrior) and basis.named is None:
        # The saved lengths include the smoothness already.
        lengths = np.asarray(getattr(saved["kernel"], "lengthscale", 1.0), float)
        given = given.with_default_lengthscale(lengths / getattr(given.kernel, "smoothness", 1.0))
    elif not (isinstance(given, FeaturePrior) and basis.smooth is None):
        if needs_callables(basis):
            raise InputError(PASS_IT_AGAIN)
        return basis
    restored = _with_functions(basis, {name: getattr(given, name) for name in saved})
    for name, part in saved.items():
        expected = part.probe_values if isinstance(part, Placeholder) else _probe(name, basis)
        tolerance = 1e-5 * np.abs(expected).max(axis=0 if name == "features" else None)
        if (np.abs(_probe(name, restored) - expected) > tolerance).any():
            verb = "are not the ones" if name == "features" else "is not the one"
            raise InputError(f"the prior's {name} {verb} that this posterior was fitted with")
    return restored


def _functions(basis: RewardBasis) -> dict[str, Any]:
    named = {} if basis.named is None else {"features": basis.named.features}
    return named | ({} if basis.smooth is None else vars(basis.smooth.prior))


def _with_functions(basis: RewardBasis, functions: dict[str, Any]) -> RewardBasis:
    named, smooth, every = basis.named, basis.smooth, _functions(basis) | functions
    return replace(
        basis,
        named=named and replace(named, features=every["features"]),
        smooth=smooth and replace(smooth, prior=GPPrior(every["mean"], every["kernel"])),
    )


def _probe(name: str, basis: RewardBasis) -> Float[np.ndarray, "probes ..."]:
    inputs, size = basis.inputs, basis.observation_dim
    z = inputs[:: len(inputs) // PROBES + 1] if len(inputs) else np.eye(inputs.shape[1])
    if basis.named is not None and name == "features":
        return basis.named.features_at(z, size)
    assert basis.smooth is not None
    prior = basis.smooth.prior
    return prior.mean_at(z, size) if name == "mean" else prior.covariance(z, z)
