"""How unlike the demonstrated states a state is, under a Matern-3/2 process."""

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg
from scipy.spatial.distance import cdist

MOST_ANCHORS = 1000
JITTER = 1e-7


def similarity(
    first: Float[np.ndarray, "n obs"], second: Float[np.ndarray, "m obs"]
) -> Float[np.ndarray, "n m"]:
    distance = cdist(first, second) / np.sqrt(first.shape[1])
    return (1 + distance) * np.exp(-distance)


def choose_anchors(rows: Int[np.ndarray, " n"]) -> Int[np.ndarray, " anchors"]:
    """A fixed random subset. An even stride could fall into step with a gait."""
    return rows[np.random.default_rng(0).permutation(len(rows))[:MOST_ANCHORS]]


def novelty(
    states: Float[np.ndarray, "n obs"], anchors: Float[np.ndarray, "anchors obs"]
) -> Float[np.ndarray, " n"]:
    """The process's variance given its values at the anchors: near 0 on them, and 1 far away."""
    root = linalg.cholesky(similarity(anchors, anchors) + JITTER * np.eye(len(anchors)), lower=True)
    explained = [
        (linalg.solve_triangular(root, similarity(anchors, block), lower=True) ** 2).sum(0)
        for block in np.array_split(states, len(states) // 500 + 1)
    ]
    return 1 + JITTER - np.concatenate(explained)
