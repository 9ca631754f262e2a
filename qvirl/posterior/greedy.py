"""The best actions under one Q-function, quickly for one state and in bounded memory for many."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from qvirl.q.linear_q import QBasis, Theta
from qvirl.q.quadratic import QuadraticQ

# Only two programs are ever compiled: for one state, and for this many.
BLOCK = 128


class Peaks:
    """From states to actions, in model units. A discrete action is one-hot.

    The model is flattened and put on the device once, which is most of the cost of a small query.
    """

    def __init__(self, basis: QBasis, weights: Theta) -> None:
        self._model = basis, np.asarray(weights, np.float32)
        leaves, structure = jax.tree.flatten(self._model)
        self._at = partial(_peaks, structure, jax.device_put(leaves))

    def __reduce__(self) -> tuple[Any, ...]:
        return Peaks, self._model

    def __call__(self, states: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, "n act"]:
        if len(states) == 1:
            return np.asarray(self._at(states))
        blocks = []
        for start in range(0, max(len(states), 1), BLOCK):
            padded = np.zeros((BLOCK, states.shape[1]), np.float32)
            padded[: len(states) - start] = states[start : start + BLOCK]
            blocks.append(np.asarray(self._at(padded)))
        return np.concatenate(blocks)[: len(states)]


@partial(jax.jit, static_argnums=0)
def _peaks(structure: Any, leaves: list[Array], states: Array) -> Float[Array, "n act"]:
    basis, weights = jax.tree.unflatten(structure, leaves)
    with jax.default_matmul_precision("highest"):
        # A quadratic's is left unclipped, so that the user's own bounds are met exactly.
        best = jax.vmap(lambda q: q.location if isinstance(q, QuadraticQ) else q.peak)
        return best(basis(states)(weights))
