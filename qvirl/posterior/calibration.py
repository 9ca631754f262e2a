"""Bringing the action distributions into line with the errors on held-out demonstrations."""

import numpy as np
from jaxtyping import Bool, Float

from qvirl.cloning.clone import Clone
from qvirl.cloning.residuals import ErrorModel
from qvirl.forms import Form
from qvirl.posterior.gaussian import GaussianWeights
from qvirl.posterior.q_process import QProcess
from qvirl.transitions import Transitions

MOST_STATES = 2000


def calibrate(
    q: QProcess, demos: Transitions, clone: Clone, errors: ErrorModel
) -> tuple[QProcess, float]:
    """Widen mu's posterior to the held-out misfit, and find the beta that gives the held-out noise.

    The weights' posterior is conditional on features that were fitted to these same
    demonstrations, so it knows nothing of the error in those features.
    """
    demos = demos[:: len(demos) // MOST_STATES + 1]
    moments = q.location_moments(demos.observations)
    free = Form(clone.form).censored_side(demos.actions) == 0

    misfit = errors.misfit_slope * clone.leverage(demos.observations)[:, None]
    shortfall = _median(misfit / np.diagonal(moments.covariance, axis1=1, axis2=2), free)
    widening = q.basis.on_shifts(np.sqrt(np.maximum(shortfall, 1)))
    widened = GaussianWeights(q.weights.mean, widening[:, None] * q.weights.scale)

    betas = _median(np.diagonal(moments.inverse_curvature, axis1=1, axis2=2) / errors.noise, free)
    return QProcess(q.basis, widened), float(np.median(betas))


def _median(
    values: Float[np.ndarray, "n act"], free: Bool[np.ndarray, "n act"]
) -> Float[np.ndarray, " act"]:
    """Each column's median over its free entries, or over all if it has none."""
    return np.nanmedian(np.where(free | ~free.any(0), values, np.nan), axis=0)
