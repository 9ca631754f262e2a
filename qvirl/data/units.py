"""The user's observations and actions, and the standardised ones that networks see."""

from collections.abc import Callable
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import ArrayLike, Float, Int

from qvirl.data.bounds import Bounds, as_box, clip_actions
from qvirl.data.discrete_actions import look_discrete, with_one_hot_actions
from qvirl.data.scaling import Scaling
from qvirl.data.transitions import Transitions
from qvirl.storage import storable
from qvirl.support.arrays import as_rows, require_same_length
from qvirl.support.errors import InputError, require_count

# An action this close to a bound is on it: rescaling in float32 is not exact.
BOUND_TOLERANCE = 1e-6


@storable("units")
class Units(eqx.Module):
    observations: Scaling
    actions: Scaling
    box: Float[np.ndarray, "2 act"] | None

    @classmethod
    def from_data(cls, demos: Transitions, aux: Transitions, bounds: Bounds | None) -> Self:
        box = as_box(bounds, demos.action_dim)
        if box is None:
            actions = Scaling.from_data(np.vstack([demos.actions, aux.actions]), aux.actions[:0])
        else:
            actions = Scaling.from_bounds(*box)
        return cls(Scaling.from_data(demos.observations, aux.observations), actions, box)

    def model_observations(self, observations: ArrayLike) -> Float[np.ndarray, "n obs"]:
        size = len(self.observations.scale)
        return self.observations.to_model(as_rows("observations", observations, size))

    def model_actions(self, actions: ArrayLike) -> Float[np.ndarray, "n act"]:
        actions = self.clip(as_rows("actions", actions, len(self.actions.scale)))
        scaled = self.actions.to_model(actions)
        if self.box is None:
            return scaled
        on_bound = np.isclose(actions, self.box[:, None], rtol=2e-7, atol=0).any(axis=0)
        return np.where(on_bound | (np.abs(scaled) > 1 - BOUND_TOLERANCE), np.sign(scaled), scaled)

    def model_pairs(
        self, observations: ArrayLike, actions: ArrayLike
    ) -> tuple[Float[np.ndarray, "n obs"], Float[np.ndarray, "n act"]]:
        states, scaled = self.model_observations(observations), self.model_actions(actions)
        require_same_length(observations=states, actions=scaled)
        return states, scaled

    def user_actions(self, actions: Float[np.ndarray, "... act"]) -> Float[np.ndarray, "... act"]:
        return self.clip(self.actions.to_user(actions))

    def act(
        self, location: Callable[[np.ndarray], np.ndarray], observations: Float[ArrayLike, "*n obs"]
    ) -> Float[np.ndarray, "*n act"]:
        """Follow a policy in model units, from a batch of observations or a single one."""
        actions = self.user_actions(location(self.model_observations(np.atleast_2d(observations))))
        return actions[0] if np.ndim(observations) == 1 else actions

    def choose(
        self, scores: Callable[[np.ndarray], ArrayLike], observations: Float[ArrayLike, "*n obs"]
    ) -> Int[np.ndarray, "*n"]:
        """The discrete action of highest score, from a batch of observations or a single one."""
        actions = np.asarray(scores(self.model_observations(np.atleast_2d(observations)))).argmax(1)
        return actions[0] if np.ndim(observations) == 1 else actions

    def clip(self, actions: Float[np.ndarray, "... act"]) -> Float[np.ndarray, "... act"]:
        return actions if self.box is None else np.clip(actions, *self.box)

    def to_model(self, transitions: Transitions) -> Transitions:
        return transitions.replace(
            observations=self.model_observations(transitions.observations),
            actions=self.model_actions(transitions.actions),
            next_observations=self.model_observations(transitions.next_observations),
        )


def encode_actions(
    demos: Transitions, aux: Transitions, bounds: Bounds | None, action_count: int | None
) -> tuple[Transitions, Transitions, Units]:
    """The data as the prior sees them, clipped or one-hot, and the units that they suggest."""
    if action_count is not None:
        require_count(2, action_count=action_count)
        if bounds is not None:
            raise InputError("give action_bounds or action_count, not both")
        demos, aux = (with_one_hot_actions(steps, action_count) for steps in (demos, aux))
        unscaled = Scaling.from_bounds(-np.ones(action_count), np.ones(action_count))
        observations = Scaling.from_data(demos.observations, aux.observations)
        return demos, aux, Units(observations, unscaled, None)
    if bounds is None and look_discrete(np.vstack([demos.actions, aux.actions])):
        raise InputError(
            "every action is a whole number. If they are discrete, give action_count; if they "
            "are continuous, give action_bounds, which may be infinite"
        )
    demos = clip_actions(demos, bounds, "the demonstrations")
    aux = clip_actions(aux, bounds, "the auxiliary transitions")
    return demos, aux, Units.from_data(demos, aux, bounds)
