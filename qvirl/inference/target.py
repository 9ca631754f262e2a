"""What the sampler needs of a posterior."""

from abc import abstractmethod

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

Position = Float[Array, " dim"]


class Target(eqx.Module):
    """A log density, in coordinates that are roughly white."""

    @abstractmethod
    def guide(self, position: Position) -> Scalar:
        """The part of the log density that trajectories follow. It must be continuous."""

    def correction(self, position: Position) -> Scalar:
        """The rest, which may jump. It is evaluated once a trajectory, to accept or reject it."""
        return jnp.zeros((), position.dtype)

    @abstractmethod
    def monitored(self, position: Position) -> Float[Array, " quantities"]:
        """The quantities by which mixing is judged."""
