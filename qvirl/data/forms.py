"""The ways in which a policy's outputs become actions."""

from enum import StrEnum
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from qvirl.support.errors import require_choice


class Form(StrEnum):
    SATURATING = "saturating"  # mu is free, and the actuator clips
    SQUASHED = "squashed"  # mu passes through tanh
    TRUNCATED = "truncated"  # mu is free, and the expert is Boltzmann over the box
    UNBOUNDED = "unbounded"
    DISCRETE = "discrete"  # the outputs are logits, and actions are one-hot

    @classmethod
    def choose(cls, name: str, bounded: bool) -> "Form":
        """The named form, or the unbounded one where there are no bounds to meet."""
        require_choice("form", name, (cls.SATURATING, cls.SQUASHED))
        return cls(name) if bounded else cls.UNBOUNDED

    def location(self, outputs: Float[Array, "*batch act"]) -> Float[Array, "*batch act"]:
        return jnp.tanh(outputs) if self is Form.SQUASHED else outputs

    def censored_side(self, actions: Float[Any, "n act"]) -> Int[Any, "n act"]:
        """+1 or -1 where an entry only says that the intended action lay beyond that bound."""
        return (1 * (actions >= 1) - 1 * (actions <= -1)) * (self is Form.SATURATING)
