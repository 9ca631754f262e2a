"""Held-out errors, split into the expert's own noise and the fitted policy's misfit.

The noise is the same everywhere, while the misfit grows where states are novel and where refitted
policies disagree. That tells a noisy expert from an exact one whom a network has not quite learned.
"""

from typing import NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Float
from scipy import optimize, special, stats

from qvirl.storage import storable

NOISE_SHARES = np.concatenate([[0.001, 0.003, 0.01, 0.02], np.linspace(0.05, 1, 20)])
# Misfit is admitted only as far as a 95% likelihood-ratio test demands it.
LIKELIHOOD_MARGIN = stats.chi2.ppf(0.95, df=1) / 2
# And not at all on fewer nats than this: a false alarm would be multiplied at novel states.
DECISIVE_EVIDENCE = 10.0
CALIBRATED_COVERAGE = 0.9
SMALLEST_SD = 1e-4
# Far from the demonstrations, errors grow somewhat faster than their symptoms.
SEVERITY_EXPONENT = 1.2


class Symptoms(NamedTuple):
    """What can be known of a policy's error at a state without seeing the expert act there."""

    novelty: Float[np.ndarray, " n"]
    disagreement: Float[np.ndarray, "n act"]


@storable("error_model")
class ErrorModel(eqx.Module):
    """Variances in model units. The means and the median are over held-out demonstrations."""

    noise: Float[np.ndarray, " act"]
    misfit_scale: Float[np.ndarray, " act"]
    mean_novelty: float
    mean_disagreement: Float[np.ndarray, " act"]
    median_severity: float

    @property
    def typical_misfit(self) -> Float[np.ndarray, " act"]:
        return self.misfit_scale * self.median_severity

    def misfit(self, symptoms: Symptoms) -> Float[np.ndarray, "n act"]:
        return self.misfit_scale * _severity(symptoms, self.mean_novelty, self.mean_disagreement)

    @property
    def noise_share(self) -> float:
        return float(np.mean(self.noise / (self.noise + self.typical_misfit)))


def fit_error_model(
    residuals: Float[np.ndarray, "n act"],
    censored_sides: Float[np.ndarray, "n act"],
    symptoms: Symptoms,
) -> ErrorModel:
    """Fit to held-out `location - action`, so that 90% intervals cover 90% of free entries."""
    free = censored_sides == 0
    mean_novelty = float(symptoms.novelty.mean())
    mean_disagreement = mean_where(symptoms.disagreement, free) + SMALLEST_SD**2
    severity = _severity(symptoms, mean_novelty, mean_disagreement)

    def shape(share: float) -> Float[np.ndarray, "n act"]:
        return np.sqrt(share + (1 - share) * severity)

    fits = [_fit_scales(residuals, censored_sides, shape(share)) for share in NOISE_SHARES]
    scores = np.array([score for _, score in fits])
    chosen = np.flatnonzero(scores >= scores.max() - LIKELIHOOD_MARGIN)[-1]
    if scores.max() - scores[-1] < DECISIVE_EVIDENCE:
        chosen = -1
    share, (scales, _) = NOISE_SHARES[chosen], fits[chosen]

    # The logistic's tails resist outliers. Its scale is now turned into a Gaussian's.
    edge = (1 + CALIBRATED_COVERAGE) / 2
    standardised = np.abs(residuals / shape(share) / scales)[free]
    reach = np.quantile(standardised, CALIBRATED_COVERAGE) if free.any() else special.logit(edge)
    variance = np.maximum(scales * reach / stats.norm.ppf(edge), SMALLEST_SD) ** 2
    median = float(np.median(severity[free] if free.any() else severity))
    return ErrorModel(
        share * variance, (1 - share) * variance, mean_novelty, mean_disagreement, median
    )


def mean_where(
    values: Float[np.ndarray, "n act"], free: Bool[np.ndarray, "n act"]
) -> Float[np.ndarray, " act"]:
    """Each column's mean over its free entries, or over all if it has none."""
    return values.mean(0, where=free | ~free.any(0))


def _severity(
    symptoms: Symptoms, mean_novelty: float, mean_disagreement: Float[np.ndarray, " act"]
) -> Float[np.ndarray, "n act"]:
    relative = symptoms.novelty[:, None] / mean_novelty + symptoms.disagreement / mean_disagreement
    return (relative / 2) ** SEVERITY_EXPONENT


def _fit_scales(
    residuals: Float[np.ndarray, "n act"],
    sides: Float[np.ndarray, "n act"],
    divisors: Float[np.ndarray, "n act"],
) -> tuple[Float[np.ndarray, " act"], float]:
    """Each dimension's logistic scale for `residuals / divisors`, and the log likelihood."""
    free, residuals = sides == 0, residuals / divisors
    pooled = np.log(max(np.abs(residuals[free]).mean() if free.any() else 1, SMALLEST_SD))

    def objective(log_scales: np.ndarray) -> tuple[float, np.ndarray]:
        z = residuals * np.exp(-log_scales)
        density = special.log_expit(z) + special.log_expit(-z) - log_scales
        terms = np.where(free, density, special.log_expit(sides * z))
        slopes = np.where(free, z * np.tanh(z / 2) - 1, -sides * z * special.expit(-sides * z))
        # A weak pull to the pooled scale settles dimensions that are nearly always saturated.
        pull = log_scales - pooled
        return pull @ pull / 2 - terms.sum(), pull - slopes.sum(0)

    start = np.full(residuals.shape[1], pooled)
    bounds = optimize.Bounds(np.log(SMALLEST_SD), np.inf)
    result = optimize.minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B")
    return np.exp(result.x), -result.fun - np.log(divisors[free]).sum()
