"""From an engine's answer about the weights to a posterior in the user's units."""

import numpy as np

from qvirl.arrays import to_device
from qvirl.cloning.clone import Clone
from qvirl.cloning.residuals import mean_where
from qvirl.forms import Form
from qvirl.model.build import Model
from qvirl.posterior.gaussian import WeightPosterior
from qvirl.posterior.posterior import Posterior
from qvirl.posterior.q_process import QProcess
from qvirl.posterior.reward import RewardProcess
from qvirl.transitions import Transitions


def assemble_posterior(model: Model, weights: WeightPosterior) -> Posterior:
    problem = model.problem
    linearised = model.density.prior.linearise(to_device(weights.gaussian.mean))
    prior_covariance = np.linalg.inv(linearised.precision).astype(np.float32)
    shifts = model.density.prior.q.shift_weights()
    shift_prior = np.stack([prior_covariance[np.ix_(rows, rows)] for rows in shifts])
    q = QProcess(model.basis, weights.gaussian, model.clone, shift_prior)
    beta = noise_beta = float(model.density.likelihood.beta) / problem.reward_unit
    diagnostics = {"nugget": model.nugget / problem.evaluation_set.prior.variance}
    if (clone := model.clone) is not None:
        noise_beta = _noise_beta(q, problem.demos, clone) / problem.reward_unit
        diagnostics |= {"weight_decay": clone.decay, "noise_share": clone.errors.noise_share}
    return Posterior(
        units=problem.units,
        reward_unit=problem.reward_unit,
        reward_process=RewardProcess.from_weights(model, weights, linearised),
        q_process=q,
        beta=beta,
        noise_beta=noise_beta,
        gamma=problem.gamma,
        diagnostics={"beta": beta, **diagnostics, **weights.diagnostics},
    )


def _noise_beta(q: QProcess, demos: Transitions, clone: Clone) -> float:
    """The beta at which (beta P)^-1 is the noise that validation put down to the expert."""
    demos = demos[:: len(demos) // 2000 + 1]
    inverse_curvature = np.diagonal(q.moments(demos.observations).inverse_curvature, 0, 1, 2)
    free = Form(clone.form).censored_side(demos.actions) == 0
    return float(np.exp(np.log(mean_where(inverse_curvature, free) / clone.errors.noise).mean()))
