"""Demonstrations as networks read them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Float, Int, PyTree

from qvirl.data.scaling import Scaling
from qvirl.data.transitions import Transitions
from qvirl.data.units import Units
from qvirl.support.arrays import map_blocks, padded_to_device


class Examples(eqx.Module):
    """`actions` are in model units. Observations are standardised as read, to spare a copy."""

    observations: Float[np.ndarray, "n obs"]
    scaling: Scaling
    actions: Float[np.ndarray, "n act"]
    episodes: Int[np.ndarray, " n"]
    original_rows: Int[np.ndarray, " n"]

    @classmethod
    def of(cls, demos: Transitions, units: Units) -> Self:
        actions = units.model_actions(demos.actions)
        observations, scaling = demos.observations, units.observations
        if np.result_type(observations, scaling.shift) == np.float64:
            # Compiled code works in float32, so the offset must go first.
            observations = units.model_observations(observations)
            scaling = Scaling.from_bounds(*np.outer([-1, 1], np.ones(demos.observation_dim)))
        return cls(observations, scaling, actions, demos.episode_numbers(), demos.original_rows())

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def observation_dim(self) -> int:
        return self.observations.shape[1]

    @property
    def action_dim(self) -> int:
        return self.actions.shape[1]

    def states(self, rows: Any) -> Float[Any, "rows obs"]:
        return self.scaling.to_model(self.observations[rows])

    def map_states(self, function: Callable[[Float[np.ndarray, "block obs"]], PyTree]) -> PyTree:
        """`function` of every state, a block at a time."""
        return map_blocks(lambda block: function(self.scaling.to_model(block)), self.observations)

    def on_device(self) -> Self:
        """For compiled code to pick rows from. It may have more of them."""
        padded: Any = {k: padded_to_device(getattr(self, k)) for k in ("observations", "actions")}
        return replace(self, **padded, episodes=self.episodes[:0], original_rows=self.episodes[:0])
