"""The random part of Q, which is linear in its weights once the networks are fitted.

Each state's Q is perturbed by c (a lift), g (a shift of mu, or of contrasts between actions) and d
(a bend of P, if there is one). The weights are laid out as those of c, then of g one action
dimension after another, then d itself.
"""

from dataclasses import replace
from typing import Any, Generic, Self, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from qvirl.q.family import QFamily
from qvirl.q.landmarks import Landmarks
from qvirl.q.q_network import AnyQNetwork
from qvirl.storage import storable
from qvirl.support.compilation import compiled

Weights = Float[Array, " weights"]
Q = TypeVar("Q", bound=QFamily)

LANDMARK_SHIFT_PRECISION = 0.01
BEND_PRECISION = 16.0


class LinearQ(eqx.Module, Generic[Q]):
    """Q-functions at n states, as a function of the weights."""

    base: Q
    lift_features: Float[Array, "n lift_features"]
    shift_features: Float[Array, "n shift_features"]
    shift_gains: Float[Array, "n shifts"]
    bend_count: int = eqx.field(static=True)

    @property
    def shift_count(self) -> int:
        return self.shift_gains.shape[1]

    @property
    def weight_count(self) -> int:
        shifts = self.shift_count * self.shift_features.shape[1]
        return self.lift_features.shape[1] + shifts + self.bend_count

    def without_lifts(self) -> Self:
        return replace(self, lift_features=self.lift_features[:, :0])

    def __call__(self, weights: Weights) -> Q:
        return self.perturbed(self.perturbations(weights))

    def perturbed(self, perturbations: Float[Array, "n outputs"]) -> Q:
        return jax.vmap(lambda q, p: q.perturb(p))(self.base, perturbations)

    def perturbations(self, weights: Weights) -> Float[Array, "n outputs"]:
        ends = self.lift_features.shape[1], len(weights) - self.bend_count
        lift, shift, bend = jnp.split(weights, ends)
        lifts = self.lift_features @ lift[:, None]
        shifts = self.shift_gains * (self.shift_features @ shift.reshape(self.shift_count, -1).T)
        return jnp.hstack([lifts, shifts, jnp.broadcast_to(bend, (len(lifts), len(bend)))])

    def feature_blocks(self) -> list[Float[Array, "n _"]]:
        """Each output's features, in the order of the weights."""
        shifts = [gain[:, None] * self.shift_features for gain in self.shift_gains.T]
        bends = [jnp.ones_like(self.shift_gains[:, :1])] * self.bend_count
        return [self.lift_features, *shifts, *bends]

    def shift_weights(self) -> Int[np.ndarray, "act shift_features"]:
        """Where the weights of each action dimension's shift lie."""
        shape = self.shift_count, self.shift_features.shape[1]
        return self.lift_features.shape[1] + np.arange(np.prod(shape)).reshape(shape)

    def pull_back(self, slopes: Float[Array, "n outputs"]) -> Float[Array, "n weights"]:
        """Turn each state's derivative by its perturbation into one by the weights."""
        blocks = self.feature_blocks()
        return jnp.hstack([slopes[:, k, None] * block for k, block in enumerate(blocks)])


@storable("q_basis")
class QBasis(eqx.Module):
    """The fitted Q, and the features along which it can vary."""

    network: AnyQNetwork
    landmarks: Landmarks

    @compiled
    def __call__(self, states: Float[ArrayLike, "n obs"]) -> LinearQ[Any]:
        states = jnp.asarray(states)
        network, local = self.network, self.landmarks(states)
        lift = jnp.hstack([network.value.features(states), local])
        shift = jnp.hstack([network.policy.features(states), local])
        gains = network.shift_gains(states)
        return LinearQ(network(states), lift, shift, gains, network.bend_count)

    def vague_prior(
        self, precision: float
    ) -> tuple[Float[np.ndarray, " weights"], Float[np.ndarray, " weights"]]:
        """Means and precisions. A last layer is pulled to zero, as it was while it was fitted."""
        value, policy = self.network.value.last_layer, self.network.policy.last_layer
        local = len(self.landmarks.centres)
        padding = (0, 1 + local), (0, 0)
        mean = self._stack(-np.pad(value, padding)[:, 0], -np.pad(policy, padding), 0)
        shift = np.repeat([precision, LANDMARK_SHIFT_PRECISION], [len(policy) + 1, local])
        return mean, self._stack(precision, shift[:, None], BEND_PRECISION)

    def decay(self, on_policy: float, on_landmarks: float) -> Float[np.ndarray, " weights"]:
        """Precisions on the shifts' weights, the constant aside, and none on the others."""
        counts = len(self.network.policy.last_layer), 1, len(self.landmarks.centres)
        return self._stack(0, np.repeat([on_policy, 0, on_landmarks], counts)[:, None], 0)

    def _stack(
        self, lift: np.ndarray | float, shift: np.ndarray | float, bend: float
    ) -> Float[np.ndarray, " weights"]:
        network, extra = self.network, 1 + len(self.landmarks.centres)
        lifts = np.broadcast_to(lift, len(network.value.last_layer) + extra)
        shifts = np.broadcast_to(shift, np.add(network.policy.last_layer.shape, (extra, 0)))
        bends = np.full(network.bend_count, bend)
        return np.concatenate([lifts, shifts.T.ravel(), bends]).astype(np.float32)
