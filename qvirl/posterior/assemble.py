"""From an engine's answer about the weights to a posterior in the user's units."""

from qvirl.model.build import Model
from qvirl.posterior.calibration import calibrate
from qvirl.posterior.gaussian import GaussianWeights
from qvirl.posterior.posterior import Posterior
from qvirl.posterior.q_process import QProcess
from qvirl.posterior.reward import RewardProcess


def assemble_posterior(
    model: Model, weights: GaussianWeights, given_beta: float | None, diagnostics: dict[str, float]
) -> Posterior:
    problem = model.problem
    q, model_beta = QProcess(model.basis, weights), float(model.density.likelihood.beta)
    diagnostics = {
        "likelihood_beta": model_beta / problem.reward_unit,
        "nugget": model.nugget / problem.factorised_prior.variance,
        **diagnostics,
    }
    if model.validation is not None:
        clone, errors = model.validation
        q, model_beta = calibrate(q, problem.demos, clone, errors)
        diagnostics |= {"weight_decay": clone.decay, "noise_share": errors.noise_share}
    return Posterior(
        units=problem.units,
        reward_unit=problem.reward_unit,
        reward_process=RewardProcess.from_weights(model, weights),
        q_process=q,
        beta=model_beta / problem.reward_unit if given_beta is None else float(given_beta),
        gamma=problem.gamma,
        diagnostics=diagnostics,
    )
