"""Priors on the reward: a Gaussian process, weights on known features, or a few unknown terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import ArrayLike, Bool, Float

from qvirl.reward.kernels import MaternKernel, Points, RBFKernel
from qvirl.storage import storable
from qvirl.support.arrays import as_finite
from qvirl.support.errors import InputError, require_non_negative, require_positive, unless_none

# How many weights of a sparse prior are expected not to be zero.
EXPECTED_TERMS = 3.0


@storable("quadratic_mean")
@dataclass(frozen=True)
class QuadraticMean:
    """constant - state_cost |s|^2 / 2 - action_cost |a|^2 / 2."""

    constant: float = 0.0
    state_cost: float = 0.0
    action_cost: float = 0.0

    def __call__(
        self, observations: Float[np.ndarray, "n obs"], actions: Float[np.ndarray, "n act"]
    ) -> Float[np.ndarray, " n"]:
        costs = self.state_cost * (observations**2).sum(1) + self.action_cost * (actions**2).sum(1)
        return self.constant - costs / 2


@storable("gp_prior")
@dataclass(frozen=True, init=False)
class GPPrior:
    """r ~ GP(mean, kernel), in the user's units. By default, zero mean and an RBF of scale 1.

    `mean(observations, actions)` gives shape (n,). `kernel(z1, z2)` gives shape (n, m), where
    z is [observation, action]. Both are given float64 batches, and may use NumPy or JAX.
    """

    mean: Callable[..., Any]
    kernel: Callable[..., Any]

    def __init__(
        self, mean: Callable[..., Any] | None = None, kernel: Callable[..., Any] | None = None
    ) -> None:
        for name, part, default in ("mean", mean, QuadraticMean()), ("kernel", kernel, RBFKernel()):
            if not (part is None or callable(part)):
                raise InputError(f"the prior's {name} must be a function, got {part!r}")
            object.__setattr__(self, name, default if part is None else part)

    def with_default_lengthscale(self, lengthscale: Float[ArrayLike, "#z"]) -> "GPPrior":
        """Fill in an RBF kernel's length scale, if it is missing."""
        if isinstance(self.kernel, RBFKernel) and self.kernel.lengthscale is None:
            lengths = self.kernel.smoothness * np.asarray(lengthscale)
            return GPPrior(self.mean, RBFKernel(self.kernel.scale, lengths))
        return self

    def mean_at(self, z: Points, observation_dim: int) -> Float[np.ndarray, " n"]:
        return _evaluate("mean", self.mean, np.hsplit(z, [observation_dim]), (len(z),))

    def covariance(self, z1: Points, z2: Float[np.ndarray, "m z"]) -> Float[np.ndarray, "n m"]:
        return _evaluate("kernel", self.kernel, [z1, z2], (len(z1), len(z2)))

    def variance_at(self, z: Points) -> Float[np.ndarray, " n"]:
        if type(self.kernel) in (RBFKernel, MaternKernel):  # Theirs is the same everywhere.
            return np.full(len(z), float(getattr(self.kernel, "scale", 1)) ** 2)
        blocks = np.array_split(z, len(z) // 128 + 1)
        return np.concatenate([np.diag(self.covariance(block, block)) for block in blocks])


@storable("feature_prior")
@dataclass(frozen=True, init=False, eq=False)
class FeaturePrior:
    """r(s, a) = features(s, a) @ w, with independent normal priors on the weights w.

    Args:
        features: A function of `(observations, actions)` that returns shape (n, k). It is given
            float64 batches, with discrete actions one-hot, and may use NumPy or JAX.
        names: One for each feature.
        mean: Of each weight: one number, or k.
        sd: Likewise.
        sparse: Whether all but a few of the weights are expected to equal their means exactly.
            Give k values to say that of some weights only.
    """

    features: Callable[..., Any]
    names: tuple[str, ...] | None
    mean: Float[np.ndarray, "#k"]
    sd: Float[np.ndarray, "#k"]
    sparse: Bool[np.ndarray, "#k"]

    def __init__(
        self,
        features: Callable[..., Any],
        names: Sequence[str] | None = None,
        mean: Float[ArrayLike, "#k"] = 0.0,
        sd: Float[ArrayLike, "#k"] = 1.0,
        sparse: Bool[ArrayLike, "#k"] = False,
    ) -> None:
        if not callable(features):
            raise InputError(f"the prior's features must be a function, got {features!r}")
        if names is not None and (isinstance(names, str) or len(set(names)) < len(names)):
            raise InputError(f"the prior's names must be a list of distinct names, got {names!r}")
        numbers = {
            name: np.atleast_1d(as_finite(f"the prior's {name}", values, np.float64))
            for name, values in [("mean", mean), ("sd", sd), ("sparse", sparse)]
        }
        if (numbers["sd"] < 0).any() or not numbers["sd"].any():
            raise InputError(f"the prior's sd must be positive, got {sd}")
        named = {"features": features, "names": None if names is None else tuple(map(str, names))}
        for name, value in (named | numbers | {"sparse": numbers["sparse"] != 0}).items():
            object.__setattr__(self, name, value)

    def sized_for(self, z: Points, observation_dim: int) -> "FeaturePrior":
        """With a name, a mean and an sd for each of the features that it gives at these points."""
        count = _call("features", self.features, np.hsplit(z, [observation_dim])).shape[1:]
        if len(count) != 1 or count == (0,):
            raise InputError(f"the prior's features must return shape (n, k), got (n, *{count})")
        names = self.names or [f"feature {i}" for i in range(*count)]
        sizes = {"names": (len(names),)} | {
            name: shape
            for name in ("mean", "sd", "sparse")
            if (shape := getattr(self, name).shape) != (1,)
        }
        for name, shape in sizes.items():
            if shape != count:
                raise InputError(f"there are {count[0]} features, but {name} has shape {shape}")
        numbers = (np.broadcast_to(each, count) for each in (self.mean, self.sd, self.sparse))
        return FeaturePrior(self.features, names, *numbers)

    def features_at(self, z: Points, observation_dim: int) -> Float[np.ndarray, "n k"]:
        arguments = np.hsplit(z, [observation_dim])
        return _evaluate("features", self.features, arguments, (len(z), len(self.sd)))


@dataclass(frozen=True)
class SparsePrior:
    """The default: a few of the coordinates and their squares, a cost of effort, a bonus for
    staying alive, and a smooth function of the state for whatever is left.

    Args:
        terms: How many coordinates or squares are expected to matter. None keeps them all, under
            a Gaussian prior of the same variance.
        remainder: The sd of the smooth function, where a term's weight has sd 1. By default the
            expert's actions choose it if they are evidence, and otherwise it is 0.3.
    """

    terms: float | None = EXPECTED_TERMS
    remainder: float | None = None

    def __post_init__(self) -> None:
        require_positive(**unless_none(terms=self.terms))
        require_non_negative(remainder=self.remainder or 0)


Prior = GPPrior | FeaturePrior | SparsePrior


def _call(name: str, function: Callable[..., Any], arguments: list[np.ndarray]) -> np.ndarray:
    with jax.enable_x64(True):
        result = function(*(argument.astype(np.float64, copy=False) for argument in arguments))
    return as_finite(f"the prior's {name}", result, np.float64)


def _evaluate(
    name: str, function: Callable[..., Any], arguments: list[np.ndarray], shape: tuple[int, ...]
) -> Float[np.ndarray, "..."]:
    if 0 in shape:
        return np.zeros(shape)
    values = _call(name, function, arguments)
    if values.shape != shape and not (values.ndim == 0 and name == "mean"):
        raise InputError(f"the prior's {name} must return shape {shape}, got {values.shape}")
    return np.broadcast_to(values, shape)
