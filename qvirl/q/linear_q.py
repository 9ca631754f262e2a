"""Q as a function of its weights, theta.

Each state has a base Q-function, and a perturbation of it that is linear in theta. The
perturbation's outputs are a change in value, one in each slope (or contrast between actions), and
one in each entry of the curvature. The weights are laid out one output after another.
"""

from typing import Any, Generic, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from qvirl.q.family import QFamily
from qvirl.q.landmarks import Landmarks
from qvirl.q.q_network import AnyQNetwork
from qvirl.storage import storable
from qvirl.support.arrays import map_blocks
from qvirl.support.compilation import compiled

Weights = Float[Array, " weights"]
Theta = Float[np.ndarray, " weights"]
Q = TypeVar("Q", bound=QFamily)


class LinearQ(eqx.Module, Generic[Q]):
    """Q-functions at n states. The arrays may be JAX's or NumPy's."""

    base: Q
    value_features: Float[Any, "n value_features"]
    slope_features: Float[Any, "n slope_features"]
    slope_gains: Float[Any, "n slopes"]
    curvature_features: Float[Any, "n curvature_features"]
    curvature_count: int = eqx.field(static=True)

    @property
    def edges(self) -> list[int]:
        """Where each output's weights start, and then where the last end."""
        sizes = [x.shape[1] for x in (self.value_features, self.slope_features)]
        counts = 1, self.slope_gains.shape[1], self.curvature_count
        widths = np.repeat([*sizes, self.curvature_features.shape[1]], counts)
        return [0, *np.cumsum(widths).tolist()]

    def __call__(self, weights: Weights) -> Q:
        return jax.vmap(lambda q, p: q.perturb(p))(self.base, self.perturbations(weights))

    def perturbations(self, weights: Float[Any, " weights"]) -> Float[Any, "n outputs"]:
        first, last = self.edges[1], self.edges[1 + self.slope_gains.shape[1]]
        slopes = weights[first:last].reshape(-1, self.slope_features.shape[1])
        curvatures = weights[last:].reshape(-1, self.curvature_features.shape[1])
        outputs = (
            self.value_features @ weights[:first, None],
            self.slope_gains * (self.slope_features @ slopes.T),
            self.curvature_features @ curvatures.T,
        )
        return (np if isinstance(weights, np.ndarray) else jnp).hstack(outputs)

    def feature_blocks(self) -> list[Float[np.ndarray, "n _"]]:
        """Each output's features, in float64."""
        slopes = [gain[:, None] * self.slope_features.astype(float) for gain in self.slope_gains.T]
        curvatures = [self.curvature_features.astype(float)] * self.curvature_count
        return [self.value_features.astype(float), *slopes, *curvatures]

    def pull_back(
        self, derivatives: Float[np.ndarray, "n outputs"]
    ) -> Float[np.ndarray, "n weights"]:
        """Turn each state's derivative by its perturbation into one by the weights."""
        blocks = self.feature_blocks()
        return np.hstack([derivatives[:, k, None] * block for k, block in enumerate(blocks)])


@storable("q_basis")
class QBasis(eqx.Module):
    """A base Q, and the features along which it can vary: its networks' and the landmarks'.

    With `free_curvature`, every entry of P can change, differently near each landmark. Otherwise
    only its diagonal can, by the same factor everywhere.
    """

    network: AnyQNetwork
    landmarks: Landmarks
    free_curvature: bool = eqx.field(default=False, static=True)

    @compiled
    def __call__(self, states: Float[ArrayLike, "n obs"]) -> LinearQ[Any]:
        states = jnp.asarray(states)
        network, local = self.network, self.landmarks(states)
        value = jnp.hstack([network.value.features(states), local])
        slope = jnp.hstack([network.policy.features(states), local])
        constant = jnp.ones_like(slope[:, :1])
        curvature = jnp.hstack([constant, local]) if self.free_curvature else constant
        count = network.curvature_count(coupled=self.free_curvature)
        return LinearQ(network(states), value, slope, network.slope_gains(states), curvature, count)

    def at(self, states: Float[np.ndarray, "n obs"]) -> LinearQ[Any]:
        """For any number of states, in NumPy's arrays."""
        return map_blocks(self, states)

    def spread(self, network: float, constant: float, landmarks: float) -> Theta:
        """One number for each weight, by the kind of feature that it multiplies."""

        def along(last_layer: Float[Array, "hidden outputs"]) -> Theta:
            counts = len(last_layer), 1, len(self.landmarks.centres)
            return np.repeat([network, constant, landmarks], counts)

        value, policy = self.network.value.last_layer, self.network.policy.last_layer
        curvature = along(policy[:0]) if self.free_curvature else np.array([constant])
        curvatures = np.tile(curvature, self.network.curvature_count(self.free_curvature))
        return np.concatenate([along(value), np.tile(along(policy), policy.shape[1]), curvatures])
