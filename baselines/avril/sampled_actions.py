"""The distribution of actions under a Q that has no closed-form normaliser."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, Scalar
from scipy import special

from baselines.avril.q_models import Actions, States, Values
from qvirl.data.units import Units
from qvirl.support.arrays import require_same_length, to_device
from qvirl.support.errors import require_level

if TYPE_CHECKING:
    from baselines.avril.free_form import FreeFormModel

Samples = Float[Array, "samples n act"]

PREDICTION_BLOCK = 100


@dataclass(frozen=True)
class SampledActions:
    """What `ActionDistribution` offers, by importance sampling with fixed draws."""

    model: "FreeFormModel"
    states: Float[np.ndarray, "n obs"]
    beta: float
    units: Units

    def log_prob(self, actions: Float[ArrayLike, "n act"]) -> Float[np.ndarray, " n"]:
        scaled = self.units.model_actions(actions)
        require_same_length(observations=self.states, actions=scaled)
        states, chosen, beta = to_device(self.states), to_device(scaled), to_device(self.beta)
        blocks = [
            _log_likelihoods(self.model, states[rows], chosen[rows], beta, key)
            for rows, key in self._blocks()
        ]
        return np.concatenate(blocks) - (np.abs(scaled) < 1) @ np.log(self.units.actions.scale)

    def moments(self) -> tuple[Float[np.ndarray, "n act"], Float[np.ndarray, "n act"]]:
        means, variances = [], []
        for samples, weights in self._weighted():
            means.append((weights * samples).sum(0))
            variances.append((weights * (samples - means[-1]) ** 2).sum(0))
        scale = self.units.actions.scale
        return self.units.user_actions(np.concatenate(means)), np.concatenate(variances) * scale**2

    def interval(self, level: float = 0.9) -> tuple[Float[np.ndarray, "n act"], ...]:
        require_level(level)
        samples, cumulative = self._ordered
        # The last sum may round to just under a share.
        ranks = [(cumulative[:-1] < share).sum(0) for share in ((1 - level) / 2, (1 + level) / 2)]
        return tuple(self.units.user_actions(np.take_along_axis(samples, np.stack(ranks), 0)))

    @cached_property
    def _ordered(self) -> tuple[Float[np.ndarray, "samples n act"], ...]:
        """Each entry's samples in order, and their cumulative weights."""
        blocks = []
        for samples, weights in self._weighted():
            order = samples.argsort(0)
            cumulative = np.take_along_axis(weights, order, 0).cumsum(0).astype(np.float32)
            blocks.append((np.take_along_axis(samples, order, 0), cumulative))
        return tuple(np.concatenate(parts, axis=1) for parts in zip(*blocks, strict=True))

    def _blocks(self) -> Iterator[tuple[slice, PRNGKeyArray]]:
        for start in range(0, len(self.states), PREDICTION_BLOCK):
            yield slice(start, start + PREDICTION_BLOCK), jax.random.key(start)

    def _weighted(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, key in self._blocks():
            samples, log_weights = _weigh(
                self.model, self.states[rows], jnp.float32(self.beta), key
            )
            weights = special.softmax(np.asarray(log_weights, np.float64), axis=0)
            yield np.asarray(samples), weights[..., None]


@eqx.filter_jit
def _log_likelihoods(
    model: "FreeFormModel", states: States, actions: Actions, beta: Scalar, key: PRNGKeyArray
) -> Values:
    return model.log_likelihoods(states, actions, beta, key)


@eqx.filter_jit
def _weigh(
    model: "FreeFormModel", states: Float[ArrayLike, "n obs"], beta: Scalar, key: PRNGKeyArray
) -> tuple[Samples, Float[Array, "samples n"]]:
    states = jnp.asarray(states)
    samples = model.propose(states, key)
    return samples, model.energies(states, samples, beta) - model.log_proposal(states, samples)
