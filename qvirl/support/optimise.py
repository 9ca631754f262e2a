"""The one gradient-descent loop: compiled in chunks, with a report and a check between them."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
import optax
from jaxtyping import Array, Float, Scalar, Shaped

from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled, make_room_to_compile
from qvirl.support.errors import DivergenceError
from qvirl.support.progress import Progress, silent

Parameters = TypeVar("Parameters")

# Steps between reports. Fits of any multiple of this length share their compiled code.
CHUNK = 100
# A loss this many times its starting size will not come back, though it may stay finite.
EXPLOSION = 1e4
HUGE_SHARE = 0.25

ADAM = optax.scale_by_adam()


def minimise(
    loss: Callable[[Parameters, Any, Array], Scalar],
    parameters: Parameters,
    data: Any,
    batches: Shaped[np.ndarray, "steps ..."],
    learning_rate: float,
    phase: str,
    progress: Progress = silent,
    direction: optax.GradientTransformation = ADAM,
    rate_factors: Parameters | None = None,
) -> Parameters:
    """Take one step on `loss(parameters, data, batch)` for each batch, at a cosine-decayed rate.

    The loss should be an average, so that its size is of order one. `rate_factors` has the
    structure of the parameters, and scales the rate of each array.
    """
    make_room_to_compile()
    steps = len(batches)
    rates = (learning_rate * (1 + np.cos(np.pi * np.arange(steps) / steps)) / 2).astype(np.float32)
    state = direction.init(parameters)
    if rate_factors is None:
        rate_factors = jax.tree.map(lambda _: 1.0, parameters)
    factors = jax.tree.map(to_device, rate_factors)
    # Equal chunks where a divisor allows it, since each length is compiled anew.
    chunk = next((n for n in range(CHUNK, CHUNK // 10, -1) if steps % n == 0), CHUNK)
    for start in range(0, steps, chunk):
        inputs = batches[start : start + chunk], rates[start : start + chunk]
        (parameters, state), device_losses = _descend(
            loss, direction, factors, (parameters, state), data, inputs
        )
        losses = np.asarray(device_losses)
        if start == 0:
            first = losses[0]
        huge = losses > EXPLOSION * (abs(first) + 1)
        # One batch with an outlier in it is no divergence.
        exploded = ~np.isfinite(losses) | (huge & (huge.mean() > HUGE_SHARE))
        if exploded.any():
            step = int(exploded.argmax())
            raise DivergenceError(
                f"{phase} diverged at step {start + step}: the loss went from {first:.3g} to "
                f"{losses[step]:.3g}. Lower the learning rate (now {learning_rate:g})."
            )
        progress(phase, start + len(losses), steps, {"loss": float(losses.mean())})
    return parameters


@compiled
def _descend(
    loss: Callable[[Any, Any, Array], Scalar],
    direction: optax.GradientTransformation,
    factors: Any,
    carry: tuple[Any, optax.OptState],
    data: Any,
    inputs: tuple[Shaped[np.ndarray, "steps ..."], Float[np.ndarray, " steps"]],
) -> tuple[tuple[Any, optax.OptState], Float[Array, " steps"]]:
    def step(carry: tuple[Any, optax.OptState], inputs: Any) -> tuple[Any, Scalar]:
        (parameters, state), (batch, rate) = carry, inputs
        value, gradient = jax.value_and_grad(loss)(parameters, data, batch)
        update, state = direction.update(gradient, state)
        parameters = jax.tree.map(lambda p, u, f: p - rate * f * u, parameters, update, factors)
        return (parameters, state), value

    return jax.lax.scan(step, carry, inputs)
