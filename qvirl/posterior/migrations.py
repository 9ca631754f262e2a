"""Posteriors of model formats 1 to 4, as today's classes that give the same answers."""

from typing import Any

import numpy as np

from qvirl.data.units import Units
from qvirl.posterior.discrete import DiscreteQPosterior
from qvirl.posterior.mixture import MixtureQPosterior
from qvirl.posterior.posterior import Posterior
from qvirl.posterior.quadratic import QuadraticQPosterior
from qvirl.posterior.reward import RewardPosterior
from qvirl.posterior.weights import GaussianWeights, SampledWeights
from qvirl.reward.basis import KernelFeatures, RewardBasis
from qvirl.reward.priors import GPPrior
from qvirl.storage import migration


@migration("reward_process", before=5)
def _rewards(
    prior: GPPrior,
    observation_dim: int,
    inputs: np.ndarray,
    coefficients: np.ndarray,
    explained: np.ndarray,
    deviations: np.ndarray | None = None,
) -> RewardPosterior:
    """The explained directions are features, whose weights are certain or were sampled."""
    basis = RewardBasis(
        observation_dim, inputs, None, KernelFeatures(prior, inputs, explained, coefficients)
    )
    if deviations is not None:
        return RewardPosterior(basis, SampledWeights(deviations))
    rank = explained.shape[1]
    return RewardPosterior(basis, GaussianWeights(np.zeros(rank), np.zeros((rank, 0))))


@migration("posterior", before=5)
def _quadratic(
    units: Units, reward_unit: float, q_process: Any, noise_beta: float, **common: Any
) -> Posterior:
    return _posterior(QuadraticQPosterior(units, reward_unit, q_process, noise_beta), **common)


@migration("mixture_posterior", before=5)
def _mixture(
    units: Units, reward_unit: float, basis: Any, weights: Any, **common: Any
) -> Posterior:
    return _posterior(
        MixtureQPosterior(units, reward_unit, common["beta"], basis, weights), **common
    )


@migration("discrete_posterior", before=5)
def _discrete(
    units: Units, reward_unit: float, basis: Any, weights: Any, **common: Any
) -> Posterior:
    return _posterior(
        DiscreteQPosterior(units, reward_unit, common["beta"], basis, weights), **common
    )


def _posterior(q: Any, reward_process: RewardPosterior, **others: Any) -> Posterior:
    return Posterior(reward_process, q, log_evidence=None, **others)
