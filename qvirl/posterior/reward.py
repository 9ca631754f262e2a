"""The posterior over rewards: that of the basis's weights, and the prior for what it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from jaxtyping import Float
from scipy import linalg

from qvirl.posterior.distributions import DrawnPrediction, LazyPrediction, Prediction
from qvirl.posterior.reward_function import BLOCK, RewardFunction, RewardVariance, by_block
from qvirl.posterior.weights import SampledWeights, WeightDistribution
from qvirl.reward.basis import RewardBasis
from qvirl.reward.kernels import Function, Points
from qvirl.reward.terms import Terms
from qvirl.storage import storable
from qvirl.support.errors import InputError
from qvirl.support.randomness import correlated_noise

# The covariance of episodes' left-out parts is summed over at most this many of their steps.
MOST_SUMMED_STEPS = 2000


@dataclass(frozen=True)
class NamedWeights(Prediction):
    """The weights of the named features. Intervals are quantiles, unless they are Gaussian."""

    names: tuple[str, ...]
    draws: Float[np.ndarray, "draws k"] | None = field(repr=False)

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, " k"], ...]:
        if self.draws is None:
            return super().interval(level)
        return DrawnPrediction(self.mean, self.variance, self.sampler, self.draws).interval(level)


@storable("reward_posterior")
@dataclass(frozen=True, eq=False)
class RewardPosterior:
    basis: RewardBasis
    weights: WeightDistribution

    def __call__(self, z: Points) -> Prediction:
        def sample(rng: np.random.Generator, count: int) -> Float[np.ndarray, "count n"]:
            return self._draws(self.basis.at(z), self._left_out(z), rng, count)

        mean = self.mean
        if len(z) <= BLOCK:
            at = mean.evaluate(z)
            return LazyPrediction(mean.value(at), lambda: self._variance(at), sample)
        # The kernel's values at many steps are too large to keep until the variance is read.
        variance = partial(by_block, lambda block: self._variance(mean.evaluate(block)), z)
        return LazyPrediction(mean(z), variance, sample)

    @cached_property
    def mean(self) -> RewardFunction:
        return RewardFunction(self.basis, self.weights.mean)

    @cached_property
    def _variance(self) -> RewardVariance:
        return RewardVariance(self.basis, self.weights.scale)

    def sums(self, episodes: Sequence[Points], discount: float) -> Prediction:
        """The joint distribution of each episode's discounted sum of rewards."""
        discounts = [discount ** np.arange(len(z)) for z in episodes]
        features = np.stack(
            [d @ self.basis.at(z) for d, z in zip(discounts, episodes, strict=True)]
        )
        stride = sum(map(len, episodes)) // MOST_SUMMED_STEPS + 1
        left_out = self._left_out(np.vstack([z[::stride] for z in episodes]))
        if left_out is not None:
            spans = [np.add.reduceat(d, np.arange(0, len(d), stride)) for d in discounts]
            summing = linalg.block_diag(*spans)
            left_out = summing @ left_out @ summing.T
        variance = ((features[:, :-1] @ self.weights.scale) ** 2).sum(1)
        return Prediction(
            features @ np.append(self.weights.mean, 1),
            variance + (0 if left_out is None else np.diag(left_out).clip(0)),
            lambda rng, count: self._draws(features, left_out, rng, count),
        )

    def chains(self, z: Points) -> Float[np.ndarray, "chains draws n"]:
        """The mean reward given each draw of the weights."""
        if not isinstance(self.weights, SampledWeights) or len(self.weights.draws) == 1:
            raise InputError("this posterior is variational, so it has no chains")
        features = self.basis.at(z)
        return self.weights.draws @ features[:, :-1].T + features[:, -1]

    def draw(self, rng: np.random.Generator) -> Function:
        """A whole function."""
        weights, smooth = self.weights.sample(rng, 1)[0].astype(float), self.basis.smooth
        if smooth is None:
            return RewardFunction(self.basis, weights)
        whole, explained = smooth.draw_left_out(rng)
        weights[self.basis.named_count :] -= explained
        return RewardFunction(self.basis, weights, whole)

    def named(self) -> NamedWeights:
        """In the user's units."""
        prior, count = self.basis.named, self.basis.named_count
        names: tuple[str, ...] = ()
        centre = scale = np.zeros(0)
        if prior is not None:
            unit = prior.features.per_user_unit if isinstance(prior.features, Terms) else 1
            names, centre, scale = prior.names or (), unit * prior.mean, unit * prior.sd

        def convert(weights: Float[np.ndarray, "*draws all"]) -> Float[np.ndarray, "*draws k"]:
            return centre + scale * weights[..., :count]

        chains = self.weights.draws if isinstance(self.weights, SampledWeights) else None
        return NamedWeights(
            mean=convert(self.weights.mean),
            variance=scale**2 * (self.weights.scale[:count] ** 2).sum(1),
            sampler=lambda rng, number: convert(self.weights.sample(rng, number)),
            names=names,
            draws=None if chains is None else convert(np.concatenate(chains)),
        )

    def narrowing(self) -> dict[str, float]:
        """How far the data have settled the differences between typical steps' rewards.

        `posterior_to_prior_sd` is their posterior sd over their prior sd. `draw_agreement` is the
        correlation between two draws of them, which ignores the reward's scale.
        """
        basis = self.basis
        if len(basis.inputs) < 2:
            return {}
        features = basis.at(basis.inputs)
        left_out = basis.left_out_variance(basis.inputs, features).mean()
        features = features - features.mean(0)
        prior = (features[:, :-1] ** 2).mean(0) @ basis.inclusions + left_out
        posterior = ((features[:, :-1] @ self.weights.scale) ** 2).sum(1).mean() + left_out
        settled = np.mean((features @ np.append(self.weights.mean, 1)) ** 2)
        if prior == 0:
            return {}
        ratio, agreement = np.sqrt(posterior / prior), settled / (settled + posterior)
        return {"posterior_to_prior_sd": float(ratio), "draw_agreement": float(agreement)}

    def _left_out(self, z: Points) -> Float[np.ndarray, "n n"] | None:
        if (smooth := self.basis.smooth) is None:
            return None
        return smooth.left_out_covariance(z, smooth(z, self.basis.observation_dim)[0])

    def _draws(
        self,
        features: Float[np.ndarray, "n k+1"],
        left_out: Float[np.ndarray, "n n"] | None,
        rng: np.random.Generator,
        count: int,
    ) -> Float[np.ndarray, "count n"]:
        draws = self.weights.sample(rng, count) @ features[:, :-1].T + features[:, -1]
        return draws if left_out is None else draws + correlated_noise(left_out, rng, count)
