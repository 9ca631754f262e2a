"""Held-out errors, split into the expert's own noise and the fitted policy's misfit.

The noise is the same everywhere, while the misfit grows with a state's leverage. That difference
tells a noisy expert from an exact one whom the network has not quite learned.
"""

import equinox as eqx
import numpy as np
from jaxtyping import Float
from scipy import optimize, special, stats

from qvirl.storage import storable

NOISE_SHARES = np.concatenate([[0.01], np.linspace(0.05, 1, 20)])
# Misfit is admitted only as far as a 95% likelihood-ratio test demands it.
LIKELIHOOD_MARGIN = stats.chi2.ppf(0.95, df=1) / 2
CALIBRATED_COVERAGE = 0.9
SMALLEST_SD = 1e-4


@storable("error_model")
class ErrorModel(eqx.Module):
    """An unseen action's variance about a clone is `noise + misfit_slope * leverage`."""

    noise: Float[np.ndarray, " act"]
    misfit_slope: Float[np.ndarray, " act"]
    typical_leverage: float

    def variance(self, leverages: Float[np.ndarray, " n"]) -> Float[np.ndarray, "n act"]:
        return self.noise + self.misfit_slope * leverages[:, None]

    @property
    def typical_misfit(self) -> Float[np.ndarray, " act"]:
        return self.misfit_slope * self.typical_leverage

    @property
    def noise_share(self) -> float:
        return float(np.mean(self.noise / (self.noise + self.typical_misfit)))


def fit_error_model(
    residuals: Float[np.ndarray, "n act"],
    censored_sides: Float[np.ndarray, "n act"],
    leverages: Float[np.ndarray, " n"],
) -> ErrorModel:
    """Fit to held-out `location - action`, so that 90% intervals cover 90% of free entries."""
    typical = float(np.median(leverages))
    shapes = [np.sqrt(share + (1 - share) * leverages / typical) for share in NOISE_SHARES]
    fits = [_fit_scales(residuals / shape[:, None], censored_sides, shape) for shape in shapes]
    scores = np.array([score for _, score in fits])
    chosen = np.flatnonzero(scores >= scores.max() - LIKELIHOOD_MARGIN)[-1]
    share, (scales, _) = NOISE_SHARES[chosen], fits[chosen]

    # The logistic's tails resist outliers. Its scale is now turned into a Gaussian's.
    standardised = np.abs(residuals / shapes[chosen][:, None] / scales)[censored_sides == 0]
    edge = (1 + CALIBRATED_COVERAGE) / 2
    reach = (
        np.quantile(standardised, CALIBRATED_COVERAGE)
        if standardised.size
        else stats.logistic.ppf(edge)
    )
    variance = np.maximum(scales * reach / stats.norm.ppf(edge), SMALLEST_SD) ** 2
    return ErrorModel(share * variance, (1 - share) * variance / typical, typical)


def _fit_scales(
    residuals: Float[np.ndarray, "n act"],
    sides: Float[np.ndarray, "n act"],
    divisors: Float[np.ndarray, " n"],
) -> tuple[Float[np.ndarray, " act"], float]:
    """Each dimension's logistic scale, and the log likelihood before `divisors` were applied."""
    free = sides == 0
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
    return np.exp(result.x), -result.fun - free.sum(1) @ np.log(divisors)
