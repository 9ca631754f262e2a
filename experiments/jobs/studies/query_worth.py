"""What the expert's advice would be worth in each state of an episode."""

import numpy as np
from jaxtyping import Float
from scipy import signal, stats

from qvirl import Posterior
from qvirl.posterior.quadratic import QuadraticQPosterior

Values = Float[np.ndarray, " n"]
RISK_LEVEL = 0.9


def information_gain(posterior: Posterior, states: Float[np.ndarray, "n obs"]) -> Values:
    """Of one action of the expert's, about the best action."""
    return np.log1p(_signal_to_noise(posterior, states)).sum(1) / 2


def regret_risk(posterior: Posterior, states: Float[np.ndarray, "n obs"]) -> Values:
    """How far the risk ahead exceeds that of staying as uncertain as now, along an episode.

    The risk ahead alone is highest after a fall, where no advice helps.
    """
    ratios = _signal_to_noise(posterior, states)
    risks = ratios.sum(1) + stats.norm.ppf(RISK_LEVEL) * np.sqrt(2 * (ratios**2).sum(1))
    gamma, logs = posterior.gamma, np.log(risks)
    ahead = signal.lfilter([1 - gamma], [1, -gamma], logs[::-1], zi=[gamma * logs[-1]])[0][::-1]
    return ahead - logs


def _signal_to_noise(
    posterior: Posterior, states: Float[np.ndarray, "n obs"]
) -> Float[np.ndarray, "n act"]:
    """The best action's variance over the expert's noise. Half its sum is beta times the regret."""
    q = posterior.q
    assert isinstance(q, QuadraticQPosterior)
    moments = q.q_process.moments(q.units.model_observations(states))
    noise = np.diagonal(moments.inverse_curvature, 0, 1, 2) / (q.noise_beta * q.unit)
    return q.best_action(states).variance / q.units.actions.scale**2 / noise


WORTH = {"information": information_gain, "regret": regret_risk}
