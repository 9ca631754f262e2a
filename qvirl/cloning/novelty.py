"""How unlike the demonstrated states a state is, under a Matern-3/2 process."""

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg
from scipy.spatial.distance import cdist

MOST_ANCHORS = 1000
JITTER = 1e-7
BLOCK = 500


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
        for block in np.array_split(states, len(states) // BLOCK + 1)
    ]
    return 1 + JITTER - np.concatenate(explained)


def nearest_others(states: Float[np.ndarray, "n obs"], count: int) -> Int[np.ndarray, "n count"]:
    """The rows of each state's nearest others, in no order. A lone state gets its own row."""
    count, lengths = max(min(count, len(states) - 1), 1), (states**2).sum(1)
    nearest = np.zeros((len(states), count), int)
    for start in range(0, len(states), BLOCK):
        rows = np.arange(start, min(start + BLOCK, len(states)))
        distances = lengths - 2 * states[rows] @ states.T
        distances[rows - start, rows] = np.inf
        nearest[rows] = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return nearest
