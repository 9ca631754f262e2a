"""The posterior over Q-functions, in model units."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from qvirl.model.linear_q import QBasis, Weights
from qvirl.model.quadratic import QuadraticQ, action_values
from qvirl.posterior.gaussian import GaussianWeights
from qvirl.storage import storable

States = Float[np.ndarray, "n obs"]

BLOCK = 500


class LocationMoments(NamedTuple):
    """The posterior of mu at each state, and the expert's covariance about mu at beta = 1."""

    mean: Float[np.ndarray, "n act"]
    covariance: Float[np.ndarray, "n act act"]
    inverse_curvature: Float[np.ndarray, "n act act"]


@storable("q_process")
class QProcess(eqx.Module):
    """Moments are linearised in the weights, which is exact but for the small spread of d."""

    basis: QBasis
    weights: GaussianWeights

    def location(self, states: States) -> Float[np.ndarray, "n act"]:
        """mu at the mean weights."""
        return self.locations(states, self.weights.mean[None])[0]

    def locations(
        self, states: States, weights: Float[np.ndarray, "count weights"]
    ) -> Float[np.ndarray, "count n act"]:
        return np.asarray(_locations(self.basis, states, weights.astype(np.float32)))

    def values(
        self,
        states: States,
        actions: Float[np.ndarray, "n act"],
        weights: Float[np.ndarray, "count weights"],
    ) -> Float[np.ndarray, "count n"]:
        return np.asarray(_values(self.basis, states, actions, weights.astype(np.float32)))

    def location_moments(self, states: States) -> LocationMoments:
        mean, scale = self._float32_weights()
        blocks = [_location_moments(self.basis, block, mean, scale) for block in _blocks(states)]
        location, covariance, curvature = (
            np.concatenate(parts, dtype=np.float64)[: len(states)]
            for parts in zip(*blocks, strict=True)
        )
        return LocationMoments(location, covariance, np.linalg.inv(curvature))

    def value_variance(
        self, states: States, actions: Float[np.ndarray, "n act"]
    ) -> Float[np.ndarray, " n"]:
        mean, scale = self._float32_weights()
        pairs = zip(_blocks(states), _blocks(actions), strict=True)
        blocks = [_value_variance(self.basis, *pair, mean, scale) for pair in pairs]
        return np.concatenate(blocks)[: len(states)]

    def _float32_weights(self) -> tuple[Array, Array]:
        return jnp.asarray(self.weights.mean, jnp.float32), jnp.asarray(self.weights.scale, jnp.float32)


def _blocks(rows: Float[np.ndarray, "n d"]) -> Float[np.ndarray, "blocks block d"]:
    """Padded to one size, which bounds the memory and needs one compilation for any n."""
    padding = -len(rows) % BLOCK if len(rows) else BLOCK
    return np.pad(rows, ((0, padding), (0, 0))).reshape(-1, BLOCK, rows.shape[1])


@eqx.filter_jit
def _locations(basis: QBasis, states: Array, weights: Array) -> Float[Array, "count n act"]:
    q = basis(states)
    return jax.vmap(lambda w: jax.vmap(lambda q: q.location)(q(w)))(weights)


@eqx.filter_jit
def _values(basis: QBasis, states: Array, actions: Array, weights: Array) -> Float[Array, "count n"]:
    q = basis(states)
    return jax.vmap(lambda w: action_values(q(w), actions))(weights)


@eqx.filter_jit
def _location_moments(
    basis: QBasis, states: Array, mean: Weights, scale: Float[Array, "weights weights"]
) -> tuple[Array, Array, Array]:
    def at_state(base: QuadraticQ, perturbation: Array, root: Array) -> tuple[Array, Array, Array]:
        spread = jax.jacfwd(lambda p: base.perturb(p).location)(perturbation) @ root
        q = base.perturb(perturbation)
        return q.location, spread @ spread.T, q.curvature

    q = basis(states)
    roots = jax.vmap(q.perturbations, in_axes=1, out_axes=2)(scale)
    return jax.vmap(at_state)(q.base, q.perturbations(mean), roots)


@eqx.filter_jit
def _value_variance(
    basis: QBasis, states: Array, actions: Array, mean: Weights, scale: Array
) -> Float[Array, " n"]:
    q = basis(states)
    slopes = jax.grad(lambda p: action_values(q.perturbed(p), actions).sum())(q.perturbations(mean))
    return jnp.sum((q.pull_back(slopes) @ scale) ** 2, axis=1)
