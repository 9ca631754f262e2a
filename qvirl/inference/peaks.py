"""Finding the posterior's peaks, by Newton's method and policy iteration in turn.

The Bellman solve holds for one greedy policy, so a posterior with several peaks needs one for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy import optimize

from qvirl.inference.link import Link
from qvirl.q.bellman import BellmanEquation, Solution, Tangents
from qvirl.q.likelihood import Expansion, Likelihood
from qvirl.q.linear_q import Theta
from qvirl.support.errors import require_finite

# A search ends when a round moves the answer by less than about this many sds.
TOLERANCE = 0.3
# Peaks nearer than this many sds are one, and a peak this many nats below the best is dropped.
SAME_PEAK, NEGLIGIBLE = 3.0, 6.0
# The sd of the prior on the log of each scale that the data choose.
LOG_SCALE_SD = 2.0
# The prior on the log of the Bellman error falls this steeply, so that chance does not raise it.
ERROR_TAIL = 0.25
OTHER_STARTS = 6


class Peak(NamedTuple):
    """A Gaussian over w and theta at one greedy policy, with the policy's `successors`."""

    successors: Tangents
    solution: Solution
    expansion: Expansion
    link: Link
    mean: Float[np.ndarray, " k"]
    root: Float[np.ndarray, "k k"]
    log_evidence: float
    residual: float

    @property
    def theta(self) -> Theta:
        return self.link.theta(self.mean, 0.0)

    def solved_theta(self, w: Float[np.ndarray, " k"]) -> Theta:
        """Q's weights by the Bellman solve alone, with no error fitted to the actions."""
        return self.solution.theta(self.link.gains * np.append(w, 1))

    def raised(self, nats: float) -> "Peak":
        """With its expansion of the likelihood, and so its evidence, corrected by a constant."""
        return self._replace(
            expansion=self.expansion._replace(value=self.expansion.value + nats),
            link=replace(self.link, value=self.link.value + nats),
            log_evidence=self.log_evidence + nats,
        )

    def distance(self, other: "Peak") -> float:
        """From this peak's mean to the other's, in this one's sds."""
        return float(np.linalg.norm(np.linalg.lstsq(self.root, other.mean - self.mean)[0]))


@dataclass(frozen=True)
class Search:
    """`prior_sd` gives each weight its prior variance, even if the prior is sparse.

    The `gains` of the basis's columns start at `first_gain`. Each group in `free_gains` shares a
    factor that the evidence chooses, and `left_out` is the variance that the basis lacks.
    """

    equation: BellmanEquation
    likelihood: Likelihood
    prior_sd: Float[np.ndarray, " k"]
    first_gain: float
    free_gains: Sequence[Bool[np.ndarray, " k+1"]]
    left_out: float
    most_rounds: int

    def from_base(self) -> Peak:
        """Climb from the base Q. At first a large Bellman error lets Q simply clone the expert."""
        zero = 0 * self.equation.ridge
        return self.settle(zero, self.equation.greedy(zero), None)

    def settle(
        self, theta: Theta, successors: Tangents, like: Peak | None, known: Sequence[Peak] = ()
    ) -> Peak:
        """Climb from theta, with the scales of a peak to start from, if there is one.

        Where peaks are `known` already, their scales hold, and reaching one ends the climb.
        """
        peak = like
        for number in range(self.most_rounds):
            expansion, before = self.likelihood.expand(theta[None]), peak
            advice = "Check the size of beta, and of the prior's mean and features."
            require_finite({"the log-likelihood": expansion.value}, "the search", number, advice)
            solution = self.equation.solve(successors)
            peak = self.update(successors, solution, expansion, peak, tune=not known)
            step = peak.theta - theta
            settled = number > 0 and before is not None and peak.distance(before) < TOLERANCE
            # With no demonstrations nothing measures a step, so policy iteration runs to its end.
            if settled and expansion.information.any() and step @ expansion.information @ step < 1:
                break
            if any(each.distance(peak) < SAME_PEAK for each in known):
                break
            theta = theta + self._trusted_share(expansion, step) * step
            # Later steps are halved, since greedy policies can cycle.
            greedy = self.equation.greedy(peak.solved_theta(peak.mean))
            successors = greedy if number < 3 else (successors + greedy) / 2
        assert peak is not None
        # If the climb has not settled, the expansion promises more than the likelihood gives.
        return peak.raised(self.likelihood.terms(peak.theta).sum() - peak.expansion(peak.theta))

    def update(
        self,
        successors: Tangents,
        solution: Solution,
        expansion: Expansion,
        like: Peak | None,
        *,
        tune: bool = False,
    ) -> Peak:
        """The Gaussian posterior for one Bellman solve and one expansion of the likelihood.

        The gains and the Bellman error are those of `like`, unless the evidence is to `tune` them.
        """
        size = len(self.prior_sd)
        gains = np.full(size + 1, self.first_gain) if like is None else like.link.gains
        mean = np.zeros(size) if like is None else like.mean
        root = np.diag(self.prior_sd) if like is None else like.root
        # The residual is averaged over the rewards that are still plausible.
        moments = gains[:, None] * np.block([[root, mean[:, None]], [np.zeros(size), 1]])
        residual = np.sum(solution.residuals @ moments * moments) + solution.least_residual
        residual += gains[-2] ** 2 * self.left_out
        link = Link.of(solution, expansion, gains, residual if like is None else like.link.error)
        if tune:
            link = self._tune(link, residual)
        posterior = link.factor().posterior(self.prior_sd)
        return Peak(successors, solution, expansion, link, *posterior, float(residual))

    def with_others(self, peaks: list[Peak], rng: np.random.Generator) -> list[Peak]:
        """These peaks, and any that the policies of a few rewards from the prior lead to."""
        first, draws = peaks[0], rng.normal(size=(OTHER_STARTS // 2, len(self.prior_sd)))
        for w in np.vstack([draws, -draws]) * self.prior_sd:
            # Two rounds of policy iteration on that reward, from the first peak's policy.
            solution = self.equation.solve(self.equation.greedy(first.solved_theta(w)))
            successors = self.equation.greedy(first._replace(solution=solution).solved_theta(w))
            peaks = distinct([*peaks, self.settle(first.theta, successors, first, peaks)])
        return peaks

    def _tune(self, link: Link, residual: float) -> Link:
        """Choose by evidence the gains, and the Bellman error, which is at least the residual."""

        # Beyond the largest, the demonstrations would decide half of Q's directions by themselves.
        telling = link.information[link.information > 1e-9 * link.information.max(initial=0)]
        least = max(residual, 1e-4 / telling.max() if len(telling) else 1e-12)
        most = max(100 / np.median(telling) if len(telling) else 0, least)
        errors = least * 3.0 ** np.arange(np.log(most / least) / np.log(3) + 1)

        def surprise(link: Link) -> float:
            logs = [np.log(link.gains[group][0] / self.first_gain) for group in self.free_gains]
            log_prior = -np.sum(np.square(logs)) / (2 * LOG_SCALE_SD**2)
            log_prior -= ERROR_TAIL * np.log(link.error / least)
            return -link.factor().posterior(self.prior_sd)[2] - log_prior

        def with_best_error(link: Link) -> Link:
            return min((replace(link, error=error) for error in errors), key=surprise)

        def with_best_gains(link: Link) -> Link:
            for group in self.free_gains:
                link = with_best_gain(link, group)
            return link

        def with_best_gain(link: Link, group: Bool[np.ndarray, " k+1"]) -> Link:
            def changed(log: float) -> Link:
                return replace(link, gains=link.gains * np.exp(log * group))

            best = optimize.minimize_scalar(
                lambda log: surprise(changed(log)), bounds=(-3, 3), options={"xatol": 0.1}
            )
            return changed(best.x) if best.fun < surprise(link) - 0.05 else link

        if not self.free_gains:
            return with_best_error(link)
        # A larger reward and a larger error can explain the same actions, so try each first.
        error_first = with_best_gains(with_best_error(link))
        gains_first = with_best_error(with_best_gains(replace(link, error=least)))
        return min(error_first, gains_first, key=surprise)

    def _trusted_share(self, expansion: Expansion, step: Theta) -> float:
        """As much of the step as keeps the likelihood near what its expansion promised."""
        for share in 0.5 ** np.arange(12):
            theta = expansion.centre + share * step
            allowance = 1 + share**2 * step @ expansion.information @ step / 4
            if self.likelihood.terms(theta).sum() > expansion(theta) - allowance:
                return share
        return 0.0


def distinct(peaks: Sequence[Peak]) -> list[Peak]:
    """Those that are worth keeping. Of two that are the same, the earlier stays."""
    kept: list[Peak] = []
    best = max(peak.log_evidence for peak in peaks)
    for peak in peaks:
        new = all(each.distance(peak) > SAME_PEAK for each in kept)
        if new and peak.log_evidence > best - NEGLIGIBLE:
            kept.append(peak)
    return kept
