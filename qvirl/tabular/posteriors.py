"""Posteriors over each state's reward."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy import stats

from qvirl.storage import load_model, save_model, storable
from qvirl.support.errors import InputError, require_count, require_level
from qvirl.support.randomness import correlated_noise, numpy_generator, resample

ByState = Float[np.ndarray, " states"]


@storable("gaussian_rewards")
@dataclass(frozen=True, eq=False)
class GaussianRewards:
    mean: ByState
    covariance: Float[np.ndarray, "states states"]

    @property
    def sd(self) -> ByState:
        return np.sqrt(np.diag(self.covariance))

    def sample_rewards(self, key: PRNGKeyArray, n: int) -> Float[np.ndarray, "n states"]:
        require_count(0, n=n)
        return self.mean + correlated_noise(self.covariance, numpy_generator(key), n)

    def quantiles(self, levels: Float[np.ndarray, " k"]) -> Float[np.ndarray, "k states"]:
        return self.mean + stats.norm.ppf(levels)[:, None] * self.sd

    def interval(self, level: float = 0.9) -> tuple[ByState, ...]:
        return tuple(self.quantiles(_edges(level)))

    def log_prob(self, rewards: ByState) -> ByState:
        """Each state's marginal density."""
        return stats.norm.logpdf(rewards, self.mean, self.sd)

    def save(self, folder: str | Path) -> None:
        save_model(self, folder)


@storable("sampled_rewards")
@dataclass(frozen=True, eq=False)
class SampledRewards:
    """`diagnostics` has R-hat and effective sample sizes over the states, and the divergences."""

    chains: Float[np.ndarray, "chains draws states"]
    diagnostics: dict[str, float]

    @property
    def mean(self) -> ByState:
        return self.chains.mean(axis=(0, 1), dtype=np.float64)

    @property
    def sd(self) -> ByState:
        return self.chains.std(axis=(0, 1), dtype=np.float64)

    def sample_rewards(self, key: PRNGKeyArray, n: int) -> Float[np.ndarray, "n states"]:
        require_count(0, n=n)
        return resample(self.chains, numpy_generator(key), n)

    def quantiles(self, levels: Float[np.ndarray, " k"]) -> Float[np.ndarray, "k states"]:
        return np.quantile(np.concatenate(self.chains), levels, axis=0)

    def interval(self, level: float = 0.9) -> tuple[ByState, ...]:
        return tuple(self.quantiles(_edges(level)))

    def log_prob(self, rewards: ByState) -> ByState:
        """Each state's marginal density, by a kernel estimate."""
        pairs = zip(np.concatenate(self.chains).T, rewards, strict=True)
        return np.concatenate([stats.gaussian_kde(draws).logpdf(at) for draws, at in pairs])

    def save(self, folder: str | Path) -> None:
        save_model(self, folder)


def load(folder: str | Path) -> GaussianRewards | SampledRewards:
    posterior = load_model(folder)
    if not isinstance(posterior, GaussianRewards | SampledRewards):
        raise InputError(f"{folder} holds a {type(posterior).__name__}, not a tabular posterior")
    return posterior


def _edges(level: float) -> Float[np.ndarray, " 2"]:
    require_level(level)
    return np.array([1 - level, 1 + level]) / 2
