"""A finite MDP, demonstrations in it, and the prior on its rewards."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Float, Int, PRNGKeyArray, Scalar

from qvirl.data.discrete_actions import as_indices
from qvirl.support.arrays import as_finite, require_same_length, to_device
from qvirl.support.errors import InputError, require_count, require_positive
from qvirl.tabular.mdp import MDP, States, Table

Dynamics = Float[ArrayLike, "states actions states"]
Indices = Int[ArrayLike, " steps"]
ByState = Float[ArrayLike, "#states"]

PRIOR_MEAN = 0.0
PRIOR_SCALE = 1.0
BETA = 1.0
GAMMA = 0.9


class Problem(eqx.Module):
    """`counts[s, a]` is how often the expert took a in s. Rewards are independent normals."""

    mdp: MDP
    counts: Table
    prior_mean: States
    prior_scale: States
    beta: Scalar

    @classmethod
    def pose(
        cls,
        transition: Dynamics,
        states: Indices,
        actions: Indices,
        prior_mean: ByState,
        prior_scale: ByState,
        beta: float,
        gamma: float,
    ) -> Self:
        mdp = MDP.of(transition, gamma)
        counts = np.zeros(mdp.transition.shape[:2])
        visited = as_indices("states", states, counts.shape[0])
        taken = as_indices("actions", actions, counts.shape[1])
        require_same_length(states=visited, actions=taken)
        np.add.at(counts, (visited, taken), 1)
        mean = _by_state("prior_mean", prior_mean, len(counts))
        scale = _by_state("prior_scale", prior_scale, len(counts))
        require_positive(beta=beta, prior_scale=float(scale.min()))
        return cls(mdp, to_device(counts), to_device(mean), to_device(scale), to_device(beta))

    def log_prior(self, rewards: States) -> Scalar:
        return -jnp.sum(((rewards - self.prior_mean) / self.prior_scale) ** 2) / 2

    def log_likelihood(self, q_values: Table) -> Scalar:
        return jnp.sum(self.counts * jax.nn.log_softmax(self.beta * q_values))


def key_from(seed: int) -> PRNGKeyArray:
    require_count(0, seed=seed)
    return jax.random.key(seed)


def _by_state(name: str, values: ByState, count: int) -> Float[np.ndarray, " states"]:
    array = as_finite(name, values)
    if array.shape not in ((), (count,)):
        raise InputError(f"{name} must be one number or {count}, got shape {array.shape}")
    return np.broadcast_to(array, count)
