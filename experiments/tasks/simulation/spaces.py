"""The sizes and bounds of a task's observations and actions."""

import math
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
from jaxtyping import Float

from qvirl import Transitions
from qvirl.data.discrete_actions import as_indices


@dataclass(frozen=True)
class Spaces:
    """Continuous actions have `bounds`, and discrete ones an `action_count`."""

    observation_dim: int
    actions: gym.spaces.Box | gym.spaces.Discrete

    @property
    def bounds(self) -> tuple[Float[np.ndarray, " act"], Float[np.ndarray, " act"]] | None:
        space = self.actions
        return (space.low, space.high) if isinstance(space, gym.spaces.Box) else None

    @property
    def action_count(self) -> int | None:
        return int(self.actions.n) if isinstance(self.actions, gym.spaces.Discrete) else None

    @property
    def action_dim(self) -> int:
        """The number of columns in which an action is recorded."""
        return math.prod(self.actions.shape or ())

    def require_match(self, transitions: Transitions, name: str, owner: str) -> None:
        transitions.require_sizes(name, self.observation_dim, self.action_dim, owner)
        if self.action_count is not None:
            as_indices(f"the actions in {name}", transitions.actions, self.action_count)
