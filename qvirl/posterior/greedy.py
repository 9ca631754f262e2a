"""A policy's actions, quickly for one state and in bounded memory for many."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, PyTree

from qvirl.q.linear_q import QBasis, Theta
from qvirl.q.q_network import AnyQNetwork
from qvirl.q.quadratic import QuadraticQ
from qvirl.support.arrays import in_blocks

Policy = Callable[[PyTree, Float[Array, "n obs"]], Float[Array, "n act"]]

# Only two programs are ever compiled: for one state, and for this many.
BLOCK = 128


class CompiledPolicy:
    """`policy(model, states)`, from states to actions in model units.

    The model is flattened and put on the device once, which is most of the cost of a small query.
    """

    def __init__(self, policy: Policy, model: PyTree) -> None:
        self._arguments = policy, model
        leaves, structure = jax.tree.flatten(model)
        self._at = partial(_apply, policy, structure, jax.device_put(leaves))

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledPolicy, self._arguments

    def __call__(self, states: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, "n act"]:
        if len(states) == 1:
            return np.asarray(self._at(states))
        blocks = [np.asarray(self._at(block)) for block in in_blocks(states, BLOCK)]
        return np.concatenate(blocks)[: len(states)]


def greedy_policy(basis: QBasis, weights: Theta) -> CompiledPolicy:
    """The best actions under the Q-function with these `weights`. A discrete one is one-hot."""
    return CompiledPolicy(_peaks, (basis, np.asarray(weights, np.float32)))


def cloned_policy(network: AnyQNetwork) -> CompiledPolicy:
    """A clone's actions, or its logits for discrete ones."""
    return CompiledPolicy(_locations, network)


def _peaks(model: PyTree, states: Float[Array, "n obs"]) -> Float[Array, "n act"]:
    basis, weights = model
    # A quadratic's is left unclipped, so that the user's own bounds are met exactly.
    best = jax.vmap(lambda q: q.location if isinstance(q, QuadraticQ) else q.peak)
    return best(basis(states)(weights))


def _locations(network: AnyQNetwork, states: Float[Array, "n obs"]) -> Float[Array, "n act"]:
    return network.locations(states)


@partial(jax.jit, static_argnums=(0, 1))
def _apply(policy: Policy, structure: Any, leaves: list[Array], states: Array) -> Array:
    with jax.default_matmul_precision("highest"):
        return policy(jax.tree.unflatten(structure, leaves), states)
