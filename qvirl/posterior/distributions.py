"""Distributions over values and actions at a batch of inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from jaxtyping import ArrayLike, Float, PRNGKeyArray
from scipy import stats

from qvirl.data.units import Units
from qvirl.support.arrays import require_same_length
from qvirl.support.errors import require_count, require_level
from qvirl.support.randomness import numpy_generator

Sampler = Callable[[np.random.Generator, int], Float[np.ndarray, "count n ..."]]
Observations = Float[ArrayLike, "*n obs"]
Actions = Float[ArrayLike, "*n act"]

# Where moments come from draws, there are this many, and they are the same at every call.
DRAWS = 200


@dataclass(frozen=True)
class Prediction:
    """The mean and variance of each entry, and joint draws of them all."""

    mean: Float[np.ndarray, "n ..."]
    variance: Float[np.ndarray, "n ..."]
    sampler: Sampler = field(repr=False)

    @classmethod
    def independent(
        cls, mean: Float[np.ndarray, " n"], sd: Float[np.ndarray, " n"]
    ) -> "Prediction":
        return cls(mean, sd**2, lambda rng, count: rng.normal(mean, sd, (count, len(mean))))

    @property
    def sd(self) -> Float[np.ndarray, "n ..."]:
        return np.sqrt(self.variance)

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, "n ..."], ...]:
        """The central interval of a Gaussian with these moments."""
        reach = _reach(level) * self.sd
        return self.mean - reach, self.mean + reach

    def sample(
        self, key: PRNGKeyArray, shape: int | Sequence[int] = ()
    ) -> Float[np.ndarray, "*shape_and_entries"]:
        """Joint draws, with `shape` leading."""
        leading = tuple(np.atleast_1d(shape).tolist())
        for size in leading:
            require_count(shape=size)
        draws = self.sampler(numpy_generator(key), int(np.prod(leading)))
        return draws.reshape(leading + self.mean.shape)


@dataclass(frozen=True)
class DrawnPrediction(Prediction):
    """It may have several peaks, so its intervals are the draws' quantiles."""

    draws: Float[np.ndarray, "draws n ..."] = field(repr=False)

    @classmethod
    def of(cls, sampler: Sampler) -> "DrawnPrediction":
        draws = sampler(np.random.default_rng(0), DRAWS)
        return cls(draws.mean(0), draws.var(0), sampler, draws)

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, "n ..."], ...]:
        require_level(level)
        return tuple(np.quantile(self.draws, [(1 - level) / 2, (1 + level) / 2], axis=0))


class LazyPrediction(Prediction):
    """Its variance costs more than its mean, and is computed when it is first read."""

    _find_variance: Callable[[], np.ndarray]

    def __init__(
        self, mean: np.ndarray, variance: Callable[[], np.ndarray], sampler: Sampler
    ) -> None:
        vars(self).update(mean=mean, _find_variance=variance, sampler=sampler)

    @cached_property
    def variance(self) -> np.ndarray:
        return self._find_variance()


class SinglePrediction(LazyPrediction):
    """The prediction for a batch of one step, without the batch's axis."""

    def __init__(self, batch: Prediction) -> None:
        super().__init__(batch.mean[0], lambda: batch.variance[0], batch.sampler)
        self.batch = batch

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, "..."], ...]:
        return tuple(edge[0] for edge in self.batch.interval(level))


@dataclass(frozen=True)
class ActionDistribution:
    """A Gaussian over each state's intended action, which the bounds then clip.

    `location`, `covariance` and `sd` are in model units, and the methods take and give the user's.
    If `censored`, entries are independent, and one at a bound has the mass beyond it.
    """

    location: Float[np.ndarray, "n act"]
    covariance: Float[np.ndarray, "n act act"]
    units: Units
    censored: bool

    @property
    def sd(self) -> Float[np.ndarray, "n act"]:
        return np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))

    def moments(self) -> tuple[Float[np.ndarray, "n act"], Float[np.ndarray, "n act"]]:
        """The mean and the variance after clipping."""
        mean, variance = self.location, self.sd**2
        if self.units.box is not None:
            mean, variance = clipped_normal_moments(mean, self.sd)
        return self.units.user_actions(mean), variance * self.units.actions.scale**2

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, "n act"], ...]:
        reach = _reach(level) * self.sd
        edges = self.location - reach, self.location + reach
        return tuple(self.units.user_actions(edge) for edge in edges)

    def log_prob(self, actions: Float[ArrayLike, "n act"]) -> Float[np.ndarray, " n"]:
        scaled = self.units.model_actions(actions)
        require_same_length(observations=self.location, actions=scaled)
        log_scale = np.log(self.units.actions.scale)
        if self.censored:
            z = (scaled - self.location) / self.sd
            inside = stats.norm.logpdf(z) - np.log(self.sd) - log_scale
            return np.where(np.abs(scaled) >= 1, stats.norm.logcdf(-scaled * z), inside).sum(1)
        root = np.linalg.cholesky(self.covariance)
        z = np.linalg.solve(root, (scaled - self.location)[..., None])[..., 0]
        log_sd = np.log(np.diagonal(root, axis1=1, axis2=2))
        return (stats.norm.logpdf(z) - log_sd - log_scale).sum(1)


@dataclass(frozen=True)
class TruncatedActions(ActionDistribution):
    """The Gaussian is confined to the box, each entry given the later ones, as in `TruncatedQ`.

    Moments and intervals treat each entry by itself.
    """

    def moments(self) -> tuple[Float[np.ndarray, "n act"], Float[np.ndarray, "n act"]]:
        low, high = self._edges
        at_low, at_high = (
            np.exp(stats.norm.logpdf(z) - _log_mass(self.location, self.sd)) for z in (low, high)
        )
        shift = at_low - at_high
        variance = self.sd**2 * (1 + low * at_low - high * at_high - shift**2).clip(0)
        mean = self.units.user_actions(self.location + self.sd * shift)
        return mean, variance * self.units.actions.scale**2

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, "n act"], ...]:
        require_level(level)
        edges = stats.truncnorm.interval(level, *self._edges, self.location, self.sd)
        return tuple(self.units.user_actions(edge) for edge in edges)

    def log_prob(self, actions: Float[ArrayLike, "n act"]) -> Float[np.ndarray, " n"]:
        untruncated, scaled = super().log_prob(actions), self.units.model_actions(actions)
        factor = np.linalg.cholesky(np.linalg.inv(self.covariance))
        sd = 1 / np.diagonal(factor, axis1=1, axis2=2)
        centre = scaled - sd * np.einsum("nij,ni->nj", factor, scaled - self.location)
        return untruncated - _log_mass(centre, sd).sum(1)

    @property
    def _edges(self) -> tuple[Float[np.ndarray, "n act"], Float[np.ndarray, "n act"]]:
        return (-1 - self.location) / self.sd, (1 - self.location) / self.sd


@dataclass(frozen=True)
class ActionPrediction(Prediction):
    """Clipping makes actions far from Gaussian near a bound, so intervals come from quantiles."""

    distribution: ActionDistribution = field(repr=False)

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, "n act"], ...]:
        return self.distribution.interval(level)


def clipped_normal_moments(
    location: Float[np.ndarray, "*shape"], sd: Float[np.ndarray, "*shape"]
) -> tuple[Float[np.ndarray, "*shape"], Float[np.ndarray, "*shape"]]:
    """The mean and variance of clip(N(location, sd^2), -1, 1)."""
    sd = np.maximum(sd, np.finfo(np.float32).tiny)
    # Moments are taken about the clipped location, so that tiny variances do not cancel away.
    centre = np.clip(location, -1, 1)
    offset, low, high = location - centre, (-1 - location) / sd, (1 - location) / sd
    below, above = stats.norm.cdf(low), stats.norm.sf(high)
    between = np.where(low > 0, stats.norm.sf(low) - above, stats.norm.cdf(high) - below)
    at_low, at_high = stats.norm.pdf(low), stats.norm.pdf(high)
    first = (
        below * (-1 - centre) + above * (1 - centre) + offset * between + sd * (at_low - at_high)
    )
    second = (
        below * (1 + centre) ** 2
        + above * (1 - centre) ** 2
        + (offset**2 + sd**2) * between
        + 2 * offset * sd * (at_low - at_high)
        + sd**2 * (low * at_low - high * at_high)
    )
    return centre + first, np.maximum(second - first**2, np.finfo(np.float32).tiny)


def _log_mass(
    centre: Float[np.ndarray, "*shape"], sd: Float[np.ndarray, "*shape"]
) -> Float[np.ndarray, "*shape"]:
    """Of a Gaussian, between -1 and 1."""
    near, far = (stats.norm.logcdf((edge - abs(centre)) / sd) for edge in (1, -1))
    return near + np.log1p(-np.exp(far - near))


def _reach(level: float) -> float:
    require_level(level)
    return stats.norm.ppf((1 + level) / 2)
