"""What the sampler needs of a posterior."""

from abc import abstractmethod
from typing import Self

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

Position = Float[Array, " dim"]
Label = Int[Array, ""] | None


class Target(eqx.Module):
    """A log density, in coordinates that are roughly white.

    A density with several parts has a label for each, and coordinates that whiten whichever part
    a chain is in. The chain can then jump between parts and keep its position (Green, 2003).
    """

    def draw_label(self, key: PRNGKeyArray) -> Label:
        """A part, by its prior weight. There is no label if there is only one."""
        return None

    def part(self, label: Label) -> Self:
        """The density in that part, divided by its prior weight."""
        return self

    @abstractmethod
    def guide(self, position: Position) -> Scalar:
        """The part of the log density that trajectories follow. It must be continuous."""

    def correction(self, position: Position) -> Scalar:
        """The rest, which may jump. It is evaluated once a trajectory, to accept or reject it."""
        return jnp.zeros((), position.dtype)

    @abstractmethod
    def monitored(self, position: Position) -> Float[Array, " quantities"]:
        """The quantities by which mixing is judged."""
