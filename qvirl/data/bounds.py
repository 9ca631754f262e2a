"""The box that continuous actions lie in."""

import logging

import numpy as np
from jaxtyping import ArrayLike, Float

from qvirl.data.precision import sufficient_dtype
from qvirl.data.transitions import Transitions
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)
Bounds = tuple[ArrayLike, ArrayLike]


def as_box(bounds: Bounds | None, action_dim: int) -> Float[np.ndarray, "2 act"] | None:
    """Lower and upper bounds as two rows, or None if nothing is bounded."""
    if bounds is None:
        return None
    try:
        low, high = (np.broadcast_to(np.asarray(side, float), action_dim) for side in bounds)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"action_bounds must be (low, high), each a number or {action_dim} numbers: {error}"
        ) from error
    if not (low < high).all():
        raise InputError(f"action_bounds need low < high, got low {low} and high {high}")
    box = np.stack([low, high])
    if np.isinf(box).all():
        return None
    if np.isinf(box).any():
        raise InputError(f"action_bounds must be all finite or all infinite, got {low} to {high}")
    return box.astype(sufficient_dtype(box))


def clip_actions(transitions: Transitions, bounds: Bounds | None, name: str) -> Transitions:
    """Clip recorded actions as a simulator does, and log how many that changed."""
    box = as_box(bounds, transitions.action_dim)
    if box is None:
        return transitions
    actions = np.clip(transitions.actions, *box)
    if count := int((actions != transitions.actions).sum()):
        log.warning(
            "Clipped %d of %d action entries (%.1f%%) in %s to the action bounds",
            *(count, actions.size, 100 * count / actions.size, name),
        )
        return transitions.replace(actions=actions)
    return transitions
