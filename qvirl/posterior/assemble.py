"""From an engine's answer about the weights to a posterior in the user's units."""

import numpy as np

from qvirl.cloning.classifier import Classifier
from qvirl.cloning.clone import Clone
from qvirl.cloning.mixture import MixtureClone
from qvirl.cloning.residuals import mean_where
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.posterior.discrete import DiscretePosterior
from qvirl.posterior.mixture import MixturePosterior
from qvirl.posterior.posterior import Posterior
from qvirl.posterior.q_process import QProcess
from qvirl.posterior.reward import RewardProcess
from qvirl.posterior.weights import WeightPosterior
from qvirl.q.build import Model
from qvirl.support.arrays import to_device

AnyPosterior = Posterior | MixturePosterior | DiscretePosterior


def assemble_posterior(model: Model, weights: WeightPosterior) -> AnyPosterior:
    problem = model.problem
    linearised = model.density.prior.linearise(to_device(weights.anchor))
    beta = noise_beta = float(model.density.likelihood.beta) / problem.reward_unit
    nugget = model.nugget / problem.evaluation_set.prior.variance
    diagnostics = {"beta": beta, "nugget": nugget, **weights.diagnostics}
    rewards = RewardProcess.from_weights(model, weights, linearised)
    common = problem.units, problem.reward_unit, rewards, beta, problem.gamma, diagnostics
    if problem.form is Form.DISCRETE:
        diagnostics["weight_decay"] = model.start.policy_precision
        return DiscretePosterior(*common, model.basis, weights.distribution)
    clone = model.start.clone
    if isinstance(clone, MixtureClone):
        diagnostics["weight_decay"] = clone.decay
        return MixturePosterior(*common, model.basis, weights.distribution)

    prior_covariance = np.linalg.inv(linearised.precision).astype(np.float32)
    shifts = model.density.prior.q.shift_weights()
    shift_prior = np.stack([prior_covariance[np.ix_(rows, rows)] for rows in shifts])
    assert not isinstance(clone, Classifier)
    q = QProcess(model.basis, weights.distribution, clone, shift_prior)
    if clone is not None:
        noise_beta = _noise_beta(q, problem.demos, clone) / problem.reward_unit
        diagnostics |= {"weight_decay": clone.decay, "noise_share": clone.errors.noise_share}
        diagnostics["two_peak_evidence"] = clone.two_peak_evidence or 0.0
    return Posterior(*common, q, noise_beta)


def _noise_beta(q: QProcess, demos: Examples, clone: Clone) -> float:
    """The beta at which (beta P)^-1 is the noise that validation put down to the expert."""
    rows = slice(None, None, len(demos) // 2000 + 1)
    inverse_curvature = np.diagonal(np.linalg.inv(q.curvature(demos.states(rows))), 0, 1, 2)
    free = Form(clone.form).censored_side(demos.actions[rows]) == 0
    return float(np.exp(np.log(mean_where(inverse_curvature, free) / clone.errors.noise).mean()))
