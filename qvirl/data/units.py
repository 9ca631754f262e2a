"""The user's observations and actions, and the standardised ones that networks see."""

from collections.abc import Callable
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import ArrayLike, Float, Int

from qvirl.data.bounds import Bounds, as_box, clip_actions
from qvirl.data.discrete_actions import look_discrete, with_one_hot_actions
from qvirl.data.names import Names, by_name
from qvirl.data.scaling import Scaling
from qvirl.data.transitions import Transitions
from qvirl.storage import storable
from qvirl.support.arrays import as_finite, as_matrix, as_real, require_same_length
from qvirl.support.errors import InputError, require_count

# An action this close to a bound is on it: rescaling in float32 is not exact.
BOUND_TOLERANCE = 1e-6


@storable("units")
class Units(eqx.Module):
    """A query is one step or a batch: arrays, or a DataFrame, Series or dict matched by name."""

    observations: Scaling
    actions: Scaling
    box: Float[np.ndarray, "2 act"] | None
    observation_names: Names | None = eqx.field(default=None, static=True)
    action_names: Names | None = eqx.field(default=None, static=True)

    @classmethod
    def from_data(cls, demos: Transitions, aux: Transitions, bounds: Bounds | None) -> Self:
        box = as_box(bounds, demos.action_dim)
        if box is None:
            actions = Scaling.from_data(np.vstack([demos.actions, aux.actions]), aux.actions[:0])
        else:
            actions = Scaling.from_bounds(*box)
        observations = Scaling.from_data(demos.observations, aux.observations)
        return cls(observations, actions, box, *_names(demos, aux))

    def coordinate_names(self, discrete: bool) -> Names:
        """Of the entries of [observation, action]. A `discrete` action is one-hot."""
        word = "action is" if discrete else "action"
        observations = [f"observation {i}" for i in range(len(self.observations.scale))]
        actions = [f"{word} {i}" for i in range(len(self.actions.scale))]
        return *(self.observation_names or observations), *(self.action_names or actions)

    def user_observations(self, observations: Any) -> Float[np.ndarray, "n obs"]:
        """A query's observations, checked, as float64 rows in the user's units."""
        return np.atleast_2d(_observations(self, observations)).astype(float)

    def user_rows(
        self, observations: Any, actions: Any
    ) -> tuple[Float[np.ndarray, "n obs"], Float[np.ndarray, "n act"]]:
        """A query's pairs, checked and clipped, as float64 rows in the user's units."""
        states = np.atleast_2d(_observations(self, observations)).astype(float)
        taken = _actions(self, actions).astype(float)
        require_same_length(observations=states, actions=taken)
        return states, taken

    def is_single(self, observations: Any) -> bool:
        """Whether a query is one step, with no batch axis."""
        return _observations(self, observations).ndim == 1

    def model_observations(self, observations: Any) -> Float[np.ndarray, "n obs"]:
        return _standardised(self, _observations(self, observations))

    def model_actions(self, actions: Any) -> Float[np.ndarray, "n act"]:
        actions = _actions(self, actions)
        scaled = self.actions.to_model(actions).astype(np.float32, copy=False)
        if self.box is None:
            return scaled
        rounding = 2 * np.finfo(self.box.dtype).eps * np.abs(self.box[:, None])
        on_bound = (np.abs(actions - self.box[:, None]) <= rounding).any(axis=0)
        return np.where(on_bound | (np.abs(scaled) > 1 - BOUND_TOLERANCE), np.sign(scaled), scaled)

    def model_pairs(
        self, observations: Any, actions: Any
    ) -> tuple[Float[np.ndarray, "n obs"], Float[np.ndarray, "n act"]]:
        states, scaled = self.model_observations(observations), self.model_actions(actions)
        require_same_length(observations=states, actions=scaled)
        return states, scaled

    def user_actions(self, actions: Float[np.ndarray, "... act"]) -> Float[np.ndarray, "... act"]:
        return Units.clip(self, Scaling.to_user(self.actions, actions))

    def act(
        self, location: Callable[[np.ndarray], np.ndarray], observations: Any
    ) -> Float[np.ndarray, "*n act"]:
        """Follow a policy in model units, from a batch of observations or a single one."""
        observations = _observations(self, observations)
        actions = self.user_actions(location(_standardised(self, observations)))
        return actions[0] if observations.ndim == 1 else actions

    def choose(
        self, scores: Callable[[np.ndarray], ArrayLike], observations: Any
    ) -> Int[np.ndarray, "*n"]:
        """The discrete action of highest score, from a batch of observations or a single one."""
        observations = _observations(self, observations)
        actions = np.asarray(scores(_standardised(self, observations))).argmax(1)
        return actions[0] if observations.ndim == 1 else actions

    def clip(self, actions: Float[np.ndarray, "... act"]) -> Float[np.ndarray, "... act"]:
        return actions if self.box is None else actions.clip(*self.box)

    def to_model(self, transitions: Transitions) -> Transitions:
        steps = self.matched(transitions)
        return steps.replace(
            observations=self.model_observations(steps.observations),
            actions=self.model_actions(steps.actions),
            next_observations=self.model_observations(steps.next_observations),
        )

    def matched(self, transitions: Transitions) -> Transitions:
        """A user's transitions with their columns in the model's order."""
        names = self.observation_names, self.action_names
        return transitions.in_order(*names, "these transitions", "the model")


# These are not methods because binding an Equinox method is slow beside a one-row query.
def _observations(units: Units, values: Any) -> Float[np.ndarray, "*n obs"]:
    return _checked("observations", values, units.observation_names, units.observations)


def _standardised(units: Units, checked: Float[np.ndarray, "*n obs"]) -> Float[np.ndarray, "n obs"]:
    states = Scaling.to_model(units.observations, np.atleast_2d(checked))
    return states.astype(np.float32, copy=False)


def _actions(units: Units, values: Any) -> Float[np.ndarray, "n act"]:
    actions = np.atleast_2d(_checked("actions", values, units.action_names, units.actions))
    return actions if (box := units.box) is None else actions.clip(*box)


def _checked(
    field: str, values: Any, names: Names | None, scaling: Scaling
) -> Float[np.ndarray, "*n size"]:
    """One row or a batch of them, finite and in the precision that they came in."""
    array = np.atleast_1d(as_real(field, by_name(field, values, names)))
    if array.shape != scaling.scale.shape:
        as_matrix(field, array, len(scaling.scale))
    if not np.isfinite(array).all():
        as_finite(field, np.atleast_2d(array), float)
    return array


def _names(demos: Transitions, aux: Transitions) -> tuple[Names | None, Names | None]:
    return demos.observation_names or aux.observation_names, demos.action_names or aux.action_names


def encode_actions(
    demos: Transitions, aux: Transitions, bounds: Bounds | None, action_count: int | None
) -> tuple[Transitions, Transitions, Units]:
    """The data as the prior sees them, clipped or one-hot, and the units that they suggest."""
    aux = aux.matched_to(demos, "the auxiliary transitions", "the demonstrations")
    if action_count is not None:
        require_count(2, action_count=action_count)
        if bounds is not None:
            raise InputError("give action_bounds or action_count, not both")
        demos, aux = (with_one_hot_actions(steps, action_count) for steps in (demos, aux))
        unscaled = Scaling.from_bounds(-np.ones(action_count), np.ones(action_count))
        observations = Scaling.from_data(demos.observations, aux.observations)
        return demos, aux, Units(observations, unscaled, None, *_names(demos, aux))
    if bounds is None and look_discrete(np.vstack([demos.actions, aux.actions])):
        raise InputError(
            "every action is a whole number. If they are discrete, give action_count; if they "
            "are continuous, give action_bounds, which may be infinite"
        )
    demos = clip_actions(demos, bounds, "the demonstrations")
    aux = clip_actions(aux, bounds, "the auxiliary transitions")
    return demos, aux, Units.from_data(demos, aux, bounds)
