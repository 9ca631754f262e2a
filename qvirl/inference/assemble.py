"""From an engine's answer about the weights to a posterior in the user's units."""

import logging
from typing import Any

import numpy as np

from qvirl.cloning.clone import Clone
from qvirl.cloning.peaks import two_peak_evidence, warn_of_two_peaks
from qvirl.data.forms import Form
from qvirl.inference.cloned_q import ClonedQ
from qvirl.inference.model import Answer, Model
from qvirl.inference.solved_q import SolvedQ
from qvirl.posterior.discrete import DiscreteQPosterior
from qvirl.posterior.mixture import MixtureQPosterior
from qvirl.posterior.posterior import Posterior, QPosterior
from qvirl.posterior.q_process import QProcess
from qvirl.posterior.quadratic import QuadraticQPosterior
from qvirl.posterior.reward import RewardPosterior
from qvirl.reward.comparison import SEGMENT_LENGTH
from qvirl.support.arrays import map_blocks

log = logging.getLogger(__name__)


def assemble_posterior(model: Model, answer: Answer, apprentice: Any = None) -> Posterior:
    problem, rewards = model.problem, RewardPosterior(model.rewards, answer.weights)
    q, comparisons = _q_posterior(model, answer), model.comparisons
    volume = model.q.log_action_volume(problem) if isinstance(model.q, SolvedQ) else 0
    evidence = float(answer.log_evidence - volume)
    diagnostics = {
        "beta": model.beta,
        "log_evidence": evidence,
        "comparisons": comparisons.share * len(comparisons.rows),
        "posterior_peaks": max(len(model.peaks), 1),
        **_of_q(model, q),
        **rewards.narrowing(),
        **answer.diagnostics,
    }
    warn_of_two_peaks(diagnostics.get("two_peak_evidence"))
    if len(problem.demos) and not (model.peaks or len(comparisons.rows)):
        log.warning(
            "The reward's posterior is its prior: Q cannot be solved for in this task, and there "
            "are no auxiliary episodes to compare the expert with. Give env, or aux with episodes "
            "that terminate or have at least %d steps",
            SEGMENT_LENGTH,
        )
    diagnostics = {name: float(value) for name, value in diagnostics.items()}
    return Posterior(rewards, q, model.beta, problem.gamma, evidence, diagnostics, apprentice)


def _q_posterior(model: Model, answer: Answer) -> QPosterior:
    problem, beta, basis = model.problem, model.beta, model.q.basis
    thetas = model.q.weights(answer.weights) if isinstance(model.q, ClonedQ) else answer.thetas
    assert thetas is not None
    if problem.form is Form.DISCRETE:
        return DiscreteQPosterior(problem.units, 1 / beta, beta, basis, thetas)
    if problem.components > 1:
        return MixtureQPosterior(problem.units, 1 / beta, beta, basis, thetas)
    clone = problem.clone if isinstance(model.q, ClonedQ) else None
    if not isinstance(clone, Clone):
        return QuadraticQPosterior(problem.units, 1 / beta, QProcess(basis, thetas, None), beta)
    # P stands for the noise and the misfit together, and predictions add the misfit themselves.
    excess = np.exp(np.log1p(clone.errors.typical_misfit / clone.errors.noise).mean())
    process = QProcess(basis, thetas, clone)
    return QuadraticQPosterior(problem.units, 1 / beta, process, float(beta * excess))


def _of_q(model: Model, q: QPosterior) -> dict[str, float]:
    problem = model.problem
    if isinstance(model.q, SolvedQ):
        peak = model.q.highest
        found = {
            "landmarks": len(model.q.basis.landmarks.centres),
            "bellman_residual": peak.residual**0.5 / model.beta,
            "bellman_error": peak.link.error**0.5 / model.beta,
        }
        if isinstance(q, QuadraticQPosterior) and len(demos := problem.examples):
            locations = map_blocks(q.q_process.location, demos.states(slice(None)))
            found["two_peak_evidence"] = two_peak_evidence(demos, problem.form, locations)
        return found
    found = {} if problem.clone is None else {"weight_decay": problem.clone.decay}
    if isinstance(clone := problem.clone, Clone):
        found["noise_share"] = clone.errors.noise_share
        found["two_peak_evidence"] = clone.two_peak_evidence or 0.0
    return found
