"""Whether chains have mixed, and how long they may take to."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin

from qvirl.support.errors import InputError, require_count, require_positive

# More divergent trajectories than this mean that part of the posterior was out of reach.
TOLERATED_DIVERGENCE_SHARE = 0.01


class Mixing(NamedTuple):
    """The worst R-hat, and the least and the median effective sample size, over quantities."""

    r_hat: float
    min_ess: float
    median_ess: float

    @classmethod
    def of(cls, chains: Float[np.ndarray, "chains draws quantities"]) -> Self:
        varying = np.ptp(chains, axis=(0, 1)) != 0
        chains = np.asarray(chains[..., varying], np.float64)
        if not (varying.any() and np.isfinite(chains).all() and np.ptp(chains, axis=1).all()):
            return cls(np.inf, 0.0, 0.0)
        # Folded about the median, chains that agree on the mean but not on the spread differ too.
        folded = np.abs(chains - np.median(chains, axis=(0, 1)))
        r_hat = np.fmax(split_gelman_rubin(chains), split_gelman_rubin(folded)).max()
        sizes = effective_sample_size(chains)
        # Draws that alternate almost perfectly give a negative estimate.
        count = chains.shape[0] * chains.shape[1]
        sizes = np.where(sizes > 0, sizes, np.inf).clip(max=count * np.log10(count))
        return cls(float(r_hat), float(sizes.min()), float(np.median(sizes)))


@dataclass(frozen=True)
class Nuts:
    """Settings. Counts of iterations are for each chain.

    After `warmup` and `draws`, sampling goes on, up to `max_draws`, until every monitored quantity
    has an R-hat of at most `r_hat` and an effective sample size of at least `ess`.
    """

    chains: int = 4
    warmup: int = 150
    draws: int = 300
    max_draws: int = 4000
    r_hat: float = 1.05
    ess: float = 200.0
    target_acceptance: float = 0.8
    max_tree_depth: int = 8

    def __post_init__(self) -> None:
        require_count(2, chains=self.chains)
        require_count(10, draws=self.draws)
        require_count(self.draws, max_draws=self.max_draws)
        require_count(warmup=self.warmup, max_tree_depth=self.max_tree_depth)
        require_positive(r_hat=self.r_hat, ess=self.ess, target_acceptance=self.target_acceptance)
        if self.r_hat <= 1 or self.target_acceptance >= 1:
            raise InputError("r_hat must be above 1, and target_acceptance below 1")

    def checks(self) -> list[int]:
        """The numbers of draws at which the chains are judged."""
        counts = [self.draws]
        while counts[-1] < self.max_draws:
            counts.append(min(counts[-1] * 3 // 2, self.max_draws))
        return counts

    def too_many(self, divergences: int, draws: int) -> bool:
        return divergences > TOLERATED_DIVERGENCE_SHARE * draws * self.chains

    def faults(self, mixing: Mixing, divergences: int, draws: int) -> list[str]:
        """What keeps these chains from being a posterior."""
        total = draws * self.chains
        findings = {
            f"R-hat is {mixing.r_hat:.3f}, above {self.r_hat:g}": mixing.r_hat > self.r_hat,
            f"the least ESS is {mixing.min_ess:.0f}, below {self.ess:g}": mixing.min_ess < self.ess,
            f"{divergences} of {total} trajectories diverged": self.too_many(divergences, draws),
        }
        return [finding for finding, holds in findings.items() if holds]
