"""How far a policy's states are from the demonstrator's. It needs no reward."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist, pdist

from qvirl import Transitions
from qvirl.data.scaling import Scaling

MOST_STATES = 1500


def occupancy_distance(
    episodes: Sequence[Transitions], reference: Sequence[Transitions], time_limit: int
) -> float:
    """The maximum mean discrepancy, under an RBF kernel of the reference's median distance.

    A terminated episode spends the rest of its time in a state that is unlike any other.
    """
    (own, alive), (target, target_alive) = (_visits(x, time_limit) for x in (episodes, reference))
    scaling = Scaling.from_data(target, target[:0])
    own, target = scaling.to_model(own), scaling.to_model(target)
    gaps = pdist(target, "sqeuclidean")
    width = np.median(gaps[gaps > 0]) if gaps.any() else 1.0

    states = np.vstack([own, target])
    weights = np.repeat([alive / len(own), -target_alive / len(target)], [len(own), len(target)])
    kernel = np.exp(-cdist(states, states, "sqeuclidean") / width)
    return float(np.sqrt(max(weights @ kernel @ weights + (alive - target_alive) ** 2, 0)))


def _visits(
    episodes: Sequence[Transitions], time_limit: int
) -> tuple[Float[np.ndarray, "n obs"], float]:
    """Evenly spaced states, and the share of the time that is not after a termination."""
    states = np.vstack([episode.observations for episode in episodes])
    idle = sum(max(time_limit - len(episode), 0) for episode in episodes if episode.terminated[-1])
    rows = np.linspace(0, len(states) - 1, min(len(states), MOST_STATES)).round().astype(int)
    return states[rows], len(states) / (len(states) + idle)
