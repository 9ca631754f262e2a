"""`env=none`: a task that is known from its demonstrations alone."""

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import gymnasium as gym
import numpy as np
from jaxtyping import Float

from experiments.tasks.simulation.simulator import Simulator
from experiments.tasks.simulation.spaces import Spaces
from qvirl import InputError, Transitions
from qvirl.data.bounds import as_box
from qvirl.data.discrete_actions import look_discrete
from qvirl.support.errors import require_count, unless_none

MOST_GUESSED_ACTIONS = 20
# Actions were clipped if this many entries of a dimension, and this share, lie on its extremes.
FEWEST_CLIPPED, LEAST_CLIPPED_SHARE = 5, 0.005


@dataclass(frozen=True)
class NoSimulator:
    id: str
    action_bounds: Any
    action_count: int | None
    time_limit: ClassVar[None] = None

    def __post_init__(self) -> None:
        require_count(2, **unless_none(action_count=self.action_count))
        if self.id != "none":
            raise InputError(f"env=none has no simulator, so it cannot have the id {self.id}")
        if self.action_bounds is not None and self.action_count is not None:
            raise InputError("give action_bounds or action_count, not both")

    def make(self) -> NoReturn:
        raise InputError("this needs a simulator, and env=none has none")

    def spaces_of(self, *parts: Transitions | None) -> Spaces:
        given = [steps for steps in parts if steps is not None]
        actions: gym.spaces.Box | gym.spaces.Discrete
        if self.action_count is not None:
            actions = gym.spaces.Discrete(self.action_count)
        elif self.action_bounds is not None:
            actions = _box(self.action_bounds, given[0].action_dim)
        else:
            actions = guess_action_space(np.vstack([steps.actions for steps in given]))
        return Spaces(given[0].observation_dim, actions)


Environment = Simulator | NoSimulator


def guess_action_space(actions: Float[np.ndarray, "n act"]) -> gym.spaces.Box | gym.spaces.Discrete:
    """Discrete if they are a few indices, and bounded if they pile up on their extremes."""
    if look_discrete(actions) and actions.max() < MOST_GUESSED_ACTIONS:
        return gym.spaces.Discrete(int(actions.max()) + 1)
    low, high = actions.min(0), actions.max(0)
    enough = max(FEWEST_CLIPPED, LEAST_CLIPPED_SHARE * len(actions))
    piles = np.concatenate(
        [side[((actions == side).sum(0) >= enough) & (low < high)] for side in (low, high)]
    )
    if len(piles) == 0:
        return _box((-np.inf, np.inf), len(low))
    reach = np.abs(actions).max()
    if (np.abs(piles) == reach).all():
        return _box((-reach, reach), len(low))
    return _box((low - (low == high), high + (low == high)), len(low))


def describe_space(space: gym.spaces.Box | gym.spaces.Discrete) -> str:
    if isinstance(space, gym.spaces.Discrete):
        return f"{space.n} discrete ones"
    if np.isinf(space.low).all():
        return "unbounded continuous ones"
    low, high = (
        ", ".join(f"{x:g}" for x in side[: None if np.ptp(side) else 1])
        for side in (space.low, space.high)
    )
    return f"continuous ones from {low} to {high}"


def _box(bounds: Any, size: int) -> gym.spaces.Box:
    box = as_box(bounds, size)
    if box is None:
        return gym.spaces.Box(-np.inf, np.inf, (size,))
    return gym.spaces.Box(box[0], box[1], dtype=box.dtype.type)
