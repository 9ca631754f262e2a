"""Held-out errors, split into the expert's own noise and the fitted policy's misfit.

Noise is independent between steps, and no policy can predict it. Misfit shows in two ways: a policy
errs more on steps that it has not seen, and errs alike at neighbouring states. It is then spread
over states by its symptoms, while the noise is the same everywhere.
"""

from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import stats

from qvirl.cloning.regression import uncensored
from qvirl.data.forms import Form
from qvirl.storage import storable

# Misfit that is finer than the gaps between states looks like noise, so what shows is too little.
# This factor and the exponent were chosen on tuning seeds of the shipped experts.
MISFIT_OVER_VISIBLE = 1.5
SEVERITY_EXPONENT = 0.75
CALIBRATED_COVERAGE = 0.9
SMALLEST_NOISE_SHARE = 0.001
SMALLEST_SD = 1e-4

Entries = Float[np.ndarray, "n act"]


class Symptoms(NamedTuple):
    """What can be known of a policy's error at a state without seeing the expert act there."""

    novelty: Float[np.ndarray, " n"]
    disagreement: Entries


class Predictions(NamedTuple):
    """Demonstrated actions, as policies predict them without and with having been fitted to them.

    `neighbours` are the rows of each step's nearest other states.
    """

    actions: Entries
    held_out: Entries
    fitted: Entries
    neighbours: Int[np.ndarray, "n neighbours"]


@storable("error_model")
class ErrorModel(eqx.Module):
    """Variances in model units. The means and the median are over held-out demonstrations."""

    noise: Float[np.ndarray, " act"]
    misfit_scale: Float[np.ndarray, " act"]
    mean_novelty: float
    mean_disagreement: Float[np.ndarray, " act"]
    median_severity: float
    # The default is that of the saved models which state none.
    exponent: float = 1.2

    @property
    def typical_misfit(self) -> Float[np.ndarray, " act"]:
        return self.misfit_scale * self.median_severity

    def severity(self, symptoms: Symptoms) -> Entries:
        """About 1 at a held-out demonstration, and more where the symptoms are worse."""
        novelty = symptoms.novelty[:, None] / self.mean_novelty
        return ((novelty + symptoms.disagreement / self.mean_disagreement) / 2) ** self.exponent

    def misfit(self, symptoms: Symptoms) -> Entries:
        return self.misfit_scale * self.severity(symptoms)

    @property
    def noise_share(self) -> float:
        return float(np.mean(self.noise / (self.noise + self.typical_misfit)))


def fit_error_model(predictions: Predictions, symptoms: Symptoms, form: Form) -> ErrorModel:
    """Split the held-out error, and scale it so that 90% intervals cover 90% of free entries."""
    sides = form.censored_side(predictions.actions)
    free, ones = sides == 0, np.ones(sides.shape[1])
    means = float(symptoms.novelty.mean()), mean_where(symptoms.disagreement, free) + SMALLEST_SD**2
    model = ErrorModel(ones, ones, *means, median_severity=1.0, exponent=SEVERITY_EXPONENT)
    severity = model.severity(symptoms)

    # Steps with bad symptoms count for less, or one episode that went astray would decide.
    weights = 1 / (1 + severity / severity.mean())
    share = misfit_share(predictions, weights, form)
    noise, misfit = 1 - share, share / np.average(severity, weights=weights)

    counted = free | ~free.any()
    residuals = uncensored(predictions.held_out - predictions.actions, sides)
    variance = _covering_variance(residuals / np.sqrt(noise + misfit * severity), counted)
    median = float(np.median(severity[counted]))
    return replace(
        model, noise=noise * variance, misfit_scale=misfit * variance, median_severity=median
    )


def misfit_share(predictions: Predictions, weights: Entries, form: Form) -> float:
    """How much of the weighted, squared, held-out error is the policy's and not the expert's.

    In Bayesian linear regression, a step's held-out residual times its fitted one has the noise's
    variance as its mean, so the rest of its square is the estimate's error. What the policy cannot
    express at all stays in the fitted residuals, and makes them covary between neighbours.
    """
    reach = 1 if form is Form.SATURATING else np.inf
    held_out, fitted = (
        locations.clip(-reach, reach) - predictions.actions
        for locations in (predictions.held_out, predictions.fitted)
    )
    total = np.average(held_out**2, weights=weights) + SMALLEST_SD**2
    estimation = np.average(held_out * (held_out - fitted), weights=weights)
    bias = np.average(fitted * fitted[predictions.neighbours].mean(1), weights=weights)
    visible = (estimation + max(bias, 0)) / total
    return float(np.clip(MISFIT_OVER_VISIBLE * visible, 0, 1 - SMALLEST_NOISE_SHARE))


def mean_where(values: Entries, free: Bool[np.ndarray, "n act"]) -> Float[np.ndarray, " act"]:
    """Each column's mean over its free entries, or over all if it has none."""
    return values.mean(0, where=free | ~free.any(0))


def _covering_variance(
    residuals: Entries, counted: Bool[np.ndarray, "n act"]
) -> Float[np.ndarray, " act"]:
    """For each column, that of a Gaussian whose central interval holds enough counted entries."""
    squares = residuals.astype(float) ** 2
    # One entry's worth of the pooled mean settles columns that are nearly always saturated.
    pooled = squares[counted].mean() + SMALLEST_SD**2
    scales = (squares.sum(0, where=counted) + pooled) / (counted.sum(0) + 1)
    reach = np.quantile((squares / scales)[counted], CALIBRATED_COVERAGE)
    return np.maximum(scales * reach / stats.chi2.ppf(CALIBRATED_COVERAGE, df=1), SMALLEST_SD**2)
