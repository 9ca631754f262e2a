"""Any prior as a basis: r(s, a) = m(s, a) + phi(s, a) @ w, with standard normal weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from qvirl.data.scaling import Scaling
from qvirl.data.transitions import Transitions
from qvirl.reward.kernels import Function, MaternKernel, Points
from qvirl.reward.priors import EXPECTED_TERMS, FeaturePrior, GPPrior, Prior
from qvirl.reward.terms import ALIVE, EFFORT, Terms
from qvirl.storage import storable
from qvirl.support.errors import InputError
from qvirl.support.randomness import correlated_noise

Features = Float[np.ndarray, "n weights"]

# Eigenvalues below this share of the largest are lost in a kernel's rounding.
SMALLEST_EIGENVALUE = 1e-9
# In other terms' sds. These two are never sparse. Falling can cost more than any step does.
STANDING_SDS = {EFFORT: 0.5, ALIVE: 4.0}
# Of a `GPPrior`. The default prior's smooth part has its own number.
EIGENFUNCTIONS = 160


class Remainder(NamedTuple):
    """The smooth function of the state that the default prior adds to its named terms.

    A `length` of 1 is the typical distance between states. `size` is the function's sd.
    """

    eigenfunctions: int
    length: float
    size: float


@storable("kernel_features")
@dataclass(frozen=True, eq=False)
class KernelFeatures:
    """A Gaussian process times `size`, as its kernel's leading eigenfunctions on `inputs`.

    What they leave out is a process of its own, which no data change. `offset` adds the kernel's
    values at the inputs, with these coefficients, to the mean.
    """

    prior: GPPrior
    inputs: Float[np.ndarray, "m z"]
    projection: Float[np.ndarray, "m weights"]
    offset: Float[np.ndarray, " m"]
    size: float = 1.0

    @classmethod
    def of(cls, prior: GPPrior, inputs: Points, most: int, size: float = 1.0) -> Self:
        covariance = prior.covariance(inputs, inputs)
        eigenvalues, vectors = np.linalg.eigh(covariance)
        largest = eigenvalues.max(initial=0)
        if (eigenvalues < -1e-4 * largest).any() or not np.allclose(
            covariance, covariance.T, atol=1e-4 * largest / max(len(inputs), 1)
        ):
            raise InputError("the prior's kernel is not symmetric and positive semi-definite")
        if len(inputs) and largest == 0:
            raise InputError("the prior's kernel is zero on the data, so no reward is uncertain")
        # A kernel that was computed in float32 shows its rounding in its negative eigenvalues.
        noise = max(SMALLEST_EIGENVALUE * largest, -10 * eigenvalues.min(initial=0))
        kept = np.flatnonzero(eigenvalues > noise)[::-1][:most]
        projection = vectors.take(kept, axis=1) / np.sqrt(eigenvalues[kept])
        return cls(prior, inputs, projection, np.zeros(len(inputs)), size)

    def __call__(self, z: Points, observation_dim: int) -> tuple[Features, Float[np.ndarray, " n"]]:
        """The features, and the mean."""
        cross = self.prior.covariance(z, self.inputs)
        mean = self.prior.mean_at(z, observation_dim) + cross @ self.offset
        return self.size * (cross @ self.projection), mean

    def left_out_variance(self, z: Points, features: Features) -> Float[np.ndarray, " n"]:
        return (self.size**2 * self.prior.variance_at(z) - (features**2).sum(1)).clip(0)

    def left_out_covariance(self, z: Points, features: Features) -> Float[np.ndarray, "n n"]:
        return self.size**2 * self.prior.covariance(z, z) - features @ features.T

    def draw_left_out(self, rng: np.random.Generator) -> tuple[Function, Float[np.ndarray, " k"]]:
        """By Matheron's rule it is a draw of the whole process, less the features times weights."""
        if not hasattr(self.prior.kernel, "draw"):
            raise InputError(
                "drawing a whole function needs a built-in kernel, or one with a method "
                "draw(rng, dim). For joint draws at given points use reward(obs, act).sample(key)"
            )
        whole, projection = self.prior.kernel.draw(rng, self.inputs.shape[1]), self.projection
        gram = projection.T @ self.prior.covariance(self.inputs, self.inputs) @ projection
        noise = correlated_noise(np.eye(len(gram)) - gram, rng, 1)[0]
        return lambda z: self.size * whole(z), projection.T @ whole(self.inputs) + noise


@storable("reward_basis")
@dataclass(frozen=True, eq=False)
class RewardBasis:
    """The named features come first, and then the smooth ones. `inputs` are typical steps.

    Each sparse weight is zero, except with probability `inclusion`.
    """

    observation_dim: int
    inputs: Float[np.ndarray, "m z"]
    named: FeaturePrior | None
    smooth: KernelFeatures | None
    inclusion: float = 1.0

    @property
    def named_count(self) -> int:
        return 0 if self.named is None else len(self.named.sd)

    @property
    def inclusions(self) -> Float[np.ndarray, " weights"]:
        """The prior probability that each weight is not zero."""
        smooth = np.ones(0 if self.smooth is None else self.smooth.projection.shape[1])
        if self.named is None:
            return smooth
        chances = np.where(self.named.sparse, self.inclusion, 1.0) * (self.named.sd > 0)
        return np.concatenate([chances, smooth])

    def __call__(
        self, observations: Float[np.ndarray, "n obs"], actions: Float[np.ndarray, "n act"]
    ) -> Float[np.ndarray, "n weights+1"]:
        """The features, with the mean as a last column."""
        return self.at(np.hstack([observations, actions]))

    def at(self, z: Points) -> Float[np.ndarray, "n weights+1"]:
        parts = []
        if self.named is not None:
            features = self.named.features_at(z, self.observation_dim)
            parts.append((features * self.named.sd, features @ self.named.mean))
        if self.smooth is not None:
            parts.append(self.smooth(z, self.observation_dim))
        return np.column_stack([*(each for each, _ in parts), sum(mean for _, mean in parts)])

    def left_out_variance(self, z: Points, features: Features) -> Float[np.ndarray, " n"]:
        """Given `at(z)`: the variance of the part of the prior that the basis lacks."""
        if self.smooth is None:
            return np.zeros(len(z))
        return self.smooth.left_out_variance(z, features[:, self.named_count : -1])

    @property
    def spread(self) -> float:
        """How much a reward from the prior typically differs between steps."""
        features = self.at(self.inputs)
        if len(features) == 0:
            return 1.0
        varying = features.var(0) @ np.append(self.inclusions, 1)
        return float(varying + self.left_out_variance(self.inputs, features).mean()) ** 0.5 or 1.0

    def scaled(self, named: float, smooth: float) -> Self:
        """With the sds of its two parts multiplied by these factors."""
        prior, kernel = self.named, self.smooth
        return replace(
            self,
            named=prior and replace(prior, sd=named * prior.sd),
            smooth=kernel and replace(kernel, size=smooth * kernel.size),
        )


def reward_basis(
    prior: Prior,
    demos: Transitions,
    kinds: Sequence[Transitions],
    inputs: Points,
    coordinates: Sequence[str],
    remainder: Remainder,
    pooled_actions: int,
) -> RewardBasis:
    """`inputs` are steps from all the data, and `coordinates` name their columns.

    `remainder` and `pooled_actions` shape a `SparsePrior` only. Its term for effort pools the
    squares of that many actions, and with none it has no such term.
    """
    size = demos.observation_dim
    if isinstance(prior, GPPrior):
        prior = prior.with_default_lengthscale(_default_lengthscale(demos, inputs))
        return RewardBasis(size, inputs, None, KernelFeatures.of(prior, inputs, EIGENFUNCTIONS))
    if isinstance(prior, FeaturePrior):
        named = prior.sized_for(inputs if len(inputs) else np.eye(inputs.shape[1]), size)
        return RewardBasis(size, inputs, named, None, _inclusion(EXPECTED_TERMS, named))

    terms = replace(Terms.of(demos, kinds), efforts=pooled_actions)
    sd = np.append(
        np.tile(np.isfinite(terms.spread), 2), [*map(STANDING_SDS.get, terms.last_names)]
    )
    sparse = np.arange(len(sd)) < 2 * len(terms.spread)
    named = FeaturePrior(terms, terms.names(coordinates), 0 * sd, sd, sparse)
    inclusion = _inclusion(prior.terms or EXPECTED_TERMS, named)
    if prior.terms is None:
        named, inclusion = replace(named, sd=np.where(named.sparse, inclusion**0.5, 1) * sd), 1.0
    lengths = np.where(np.arange(len(terms.spread)) < size, terms.spread * size**0.5, np.inf)
    process = GPPrior(kernel=MaternKernel(remainder.length * lengths))
    scale = remainder.size if prior.remainder is None else prior.remainder
    some = inputs[: 8 * remainder.eigenfunctions]
    smooth = KernelFeatures.of(process, some, remainder.eigenfunctions, scale) if scale else None
    return RewardBasis(size, inputs, named, smooth, inclusion)


def _inclusion(expected: float, prior: FeaturePrior) -> float:
    return min(expected / max(int(np.count_nonzero(prior.sparse * prior.sd)), 1), 0.5)


def _default_lengthscale(demos: Transitions, inputs: Points) -> Float[np.ndarray, " z"]:
    """RBF lengths at which the rewards of two typical demonstrated steps correlate by 1/e."""
    shown = demos[:: len(demos) // 10_000 + 1].inputs
    return Scaling.from_data(shown, inputs).scale * np.sqrt(inputs.shape[1])
