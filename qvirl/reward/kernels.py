"""The built-in kernels of a Gaussian-process prior, on z = [observation, action]."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from jaxtyping import ArrayLike, Float
from scipy.spatial.distance import cdist

from qvirl.storage import storable
from qvirl.support.arrays import as_finite
from qvirl.support.errors import InputError, require_positive

Points = Float[np.ndarray, "n z"]
Function = Callable[[Points], Float[np.ndarray, " n"]]
Cross = Callable[[Points], Float[np.ndarray, "n m"]]

FOURIER_FEATURES = 2048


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
        return self.against(z2)(z1)

    def against(self, fixed: Float[np.ndarray, "m z"]) -> Cross:
        """The kernel with its second argument fixed, which is quicker to call many times."""
        return partial(self._cross, _SquaredDistances(self.stretch(fixed)))

    def _cross(self, squared_distances: Cross, z: Points) -> Float[np.ndarray, "n m"]:
        exponents = -squared_distances(self.stretch(z)) / 2
        return self.scale**2 * np.exp(exponents, out=exponents)

    def draw(self, rng: np.random.Generator, dim: int) -> Function:
        """One function from the zero-mean process, by random Fourier features."""
        frequencies = rng.standard_normal((dim, FOURIER_FEATURES))
        wave = _fourier_sum(frequencies, rng)
        return lambda z: self.scale * wave(self.stretch(z))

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


@storable("matern_kernel")
@dataclass(frozen=True, eq=False)
class MaternKernel:
    """(1 + d) exp(-d), where d = |(z - z') / lengths|. An infinite length ignores a coordinate.

    This is the Matern-3/2 kernel. Unlike the RBF, it leaves room for detail finer than its lengths.
    """

    lengths: Float[np.ndarray, " z"]

    def __call__(self, z1: Points, z2: Float[np.ndarray, "m z"]) -> Float[np.ndarray, "n m"]:
        return self.against(z2)(z1)

    def against(self, fixed: Float[np.ndarray, "m z"]) -> Cross:
        """The kernel with its second argument fixed, which is quicker to call many times."""
        return partial(self._cross, _SquaredDistances(fixed / self.lengths))

    def _cross(self, squared_distances: Cross, z: Points) -> Float[np.ndarray, "n m"]:
        distances = squared_distances(z / self.lengths)
        np.sqrt(np.abs(distances, out=distances), out=distances)
        values = np.exp(-distances)
        distances += 1
        return np.multiply(values, distances, out=values)

    def draw(self, rng: np.random.Generator, dim: int) -> Function:
        """Its spectrum is Student's t distribution, with three degrees of freedom."""
        normal = rng.standard_normal((dim, FOURIER_FEATURES))
        wave = _fourier_sum(normal / np.sqrt(rng.chisquare(3, FOURIER_FEATURES)), rng)
        return lambda z: wave(z / self.lengths)


def _fourier_sum(frequencies: Float[np.ndarray, "z waves"], rng: np.random.Generator) -> Function:
    phases = rng.uniform(0, 2 * np.pi, FOURIER_FEATURES)
    weights = rng.normal(0, np.sqrt(2 / FOURIER_FEATURES), FOURIER_FEATURES)
    per_turn, offsets = frequencies / (2 * np.pi), phases / (2 * np.pi)

    def wave(z: Points) -> Float[np.ndarray, " n"]:
        # Less its whole turns, an angle loses nothing in float32, whose cosine is far quicker.
        turns = z @ per_turn + offsets
        turns -= np.rint(turns)
        return np.cos(turns.astype(np.float32) * np.float32(2 * np.pi)) @ weights

    return wave


class _SquaredDistances:
    """By one matrix product, unless points are so far out that its rounding would show."""

    def __init__(self, fixed: Float[np.ndarray, "m z"]) -> None:
        self._centre = fixed.sum(0, np.float64) / max(len(fixed), 1)
        self._fixed = fixed - self._centre
        squares = (self._fixed**2).sum(1)
        self._far_out = squares.max(initial=0) > 1e4
        self._right = np.vstack([-2 * self._fixed.T, np.ones(len(fixed)), squares])

    def __call__(self, z: Points) -> Float[np.ndarray, "n m"]:
        x = z - self._centre
        if self._far_out:
            return cdist(x, self._fixed, "sqeuclidean")
        left = x, (x * x).sum(1, keepdims=True), np.ones((len(x), 1))
        return np.concatenate(left, axis=1) @ self._right
