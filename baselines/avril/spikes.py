"""A guard for Adam against the gradient of a far outlier.

A fall can put a contact force hundreds of sds out, and the encoder's sd is exponential in it. Adam
would remember the square of that one gradient, and hardly move for thousands of steps.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Scalar

# In multiples of the recent gradients' norm, which is an average over about `MEMORY` steps.
LARGEST_SPIKE = 10.0
MEMORY = 10
FIRST_NORM = 10.0


def _clip(gradient: Any, usual: Scalar, _: Any = None) -> tuple[Any, Scalar]:
    norm = optax.tree.norm(gradient)
    allowed = jnp.minimum(norm, LARGEST_SPIKE * usual)
    factor = jnp.where(norm > allowed, allowed / norm, 1)
    return jax.tree.map(lambda part: factor * part, gradient), usual + (allowed - usual) / MEMORY


CLIP_SPIKES = optax.GradientTransformation(lambda _: jnp.float32(FIRST_NORM), _clip)
