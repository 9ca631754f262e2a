"""The Gaussian-process prior on the reward, and its built-in means and kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import ArrayLike, Float
from scipy.spatial.distance import cdist

from qvirl.storage import storable
from qvirl.support.arrays import as_finite
from qvirl.support.errors import InputError, require_positive

Points = Float[np.ndarray, "n z"]
Function = Callable[[Points], Float[np.ndarray, " n"]]

FOURIER_FEATURES = 2048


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


@storable("rbf_kernel")
@dataclass(frozen=True, eq=False)
class RBFKernel:
    """scale^2 exp(-|(z - z') / lengthscale|^2 / 2).

    A fit fills in a missing length scale, as its own choice times `smoothness`.
    """

    scale: float = 1.0
    lengthscale: Float[ArrayLike, "#z"] | None = None
    smoothness: float = 1.0

    def __post_init__(self) -> None:
        require_positive(scale=self.scale, smoothness=self.smoothness)
        if self.lengthscale is not None:
            if self.smoothness != 1:
                raise InputError("give a lengthscale or a smoothness, not both")
            lengths = as_finite("lengthscale", self.lengthscale, np.float64)
            if lengths.ndim > 1 or (lengths <= 0).any():
                raise InputError(f"lengthscale must be positive numbers, got {lengths}")
            object.__setattr__(self, "lengthscale", lengths)

    def __call__(self, z1: Points, z2: Float[np.ndarray, "m z"]) -> Float[np.ndarray, "n m"]:
        exponents = -_squared_distances(self.stretch(z1), self.stretch(z2)) / 2
        return self.scale**2 * np.exp(exponents, out=exponents)

    def draw(self, rng: np.random.Generator, dim: int) -> Function:
        """One function from the zero-mean process, by random Fourier features."""
        frequencies = rng.standard_normal((dim, FOURIER_FEATURES))
        phases = rng.uniform(0, 2 * np.pi, FOURIER_FEATURES)
        weights = rng.normal(0, self.scale * np.sqrt(2 / FOURIER_FEATURES), FOURIER_FEATURES)
        return lambda z: np.cos(self.stretch(z) @ frequencies + phases) @ weights

    def stretch(self, z: Points) -> Points:
        """The points in units of the length scales."""
        if self.lengthscale is None or np.size(self.lengthscale) not in (1, z.shape[1]):
            raise InputError(
                f"lengthscale must be one number, or {z.shape[1]} for [observation, action]; "
                f"got {self.lengthscale}"
            )
        return z / np.asarray(self.lengthscale)


@storable("linear_kernel")
@dataclass(frozen=True)
class LinearKernel:
    """scale^2 z . z'."""

    scale: float = 1.0

    def __post_init__(self) -> None:
        require_positive(scale=self.scale)

    def __call__(self, z1: Points, z2: Float[np.ndarray, "m z"]) -> Float[np.ndarray, "n m"]:
        return self.scale**2 * z1 @ z2.T

    def draw(self, rng: np.random.Generator, dim: int) -> Function:
        weights = rng.normal(0, self.scale, dim)
        return lambda z: z @ weights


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
        blocks = np.array_split(z, len(z) // 128 + 1)
        return np.concatenate([np.diag(self.covariance(block, block)) for block in blocks])


def _squared_distances(x: Points, y: Float[np.ndarray, "m z"]) -> Float[np.ndarray, "n m"]:
    """By one matrix product, unless points are so far out that its rounding would show."""
    centre = y.sum(0, np.float64) / max(len(y), 1)
    x, y = x - centre, y - centre
    own, other = (x**2).sum(1), (y**2).sum(1)
    if other.max(initial=0) > 1e4:
        return cdist(x, y, "sqeuclidean")
    left, right = [-2 * x, own, np.ones(len(x))], [y, np.ones(len(y)), other]
    return np.column_stack(left) @ np.column_stack(right).T


def _evaluate(
    name: str, function: Callable[..., Any], arguments: list[np.ndarray], shape: tuple[int, ...]
) -> Float[np.ndarray, "..."]:
    if 0 in shape:
        return np.zeros(shape)
    with jax.enable_x64(True):
        result = function(*(argument.astype(np.float64) for argument in arguments))
    values = as_finite(f"the prior's {name}", result, np.float64)
    if values.shape not in (shape, ()) or (values.ndim == 0 and name == "kernel"):
        raise InputError(f"the prior's {name} must return shape {shape}, got {values.shape}")
    return np.broadcast_to(values, shape)
