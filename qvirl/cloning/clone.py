"""Regression of actions on states, with weight decay chosen by cross-validation."""

from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from qvirl.cloning.residuals import ErrorModel, fit_error_model
from qvirl.errors import InputError, require_count, require_positive
from qvirl.features import Features, Regressor
from qvirl.forms import Form
from qvirl.optimise import minimise
from qvirl.progress import Progress
from qvirl.randomness import numpy_generator
from qvirl.scaling import Values
from qvirl.storage import storable
from qvirl.transitions import Transitions

# Neighbouring steps are near copies, so they are held out together.
BLOCK_LENGTH = 10


@dataclass(frozen=True)
class Cloning:
    """Settings. `decays` weigh the squared weights against the summed squared error."""

    steps: int = 4000
    batch_size: int = 128
    learning_rate: float = 1e-2
    folds: int = 5
    decays: tuple[float, ...] = (0.02, 0.1, 0.5, 2.5, 12.5)

    def __post_init__(self) -> None:
        require_count(steps=self.steps, batch_size=self.batch_size)
        require_count(2, folds=self.folds)
        require_positive(learning_rate=self.learning_rate, decays=min(self.decays, default=0))


@storable("clone")
class Clone(eqx.Module):
    """A fitted policy in model units, and the Gram matrix of its training features."""

    policy: Regressor
    gram_inverse_root: Float[np.ndarray, "features features"]
    decay: float
    form: str = eqx.field(static=True)

    def location(self, states: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, "n act"]:
        return np.asarray(_location(self.policy, Form(self.form), states))

    def leverage(self, states: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, " n"]:
        """phi' (Phi' Phi + decay I)^-1 phi: how unlike the training states each state is."""
        return ((_features(self.policy, states) @ self.gram_inverse_root) ** 2).sum(1)


class HeldOut(NamedTuple):
    """Each demonstration, as predicted by a clone that never saw it."""

    locations: Float[np.ndarray, "n act"]
    leverages: Float[np.ndarray, " n"]


def fit_validated_clone(
    demos: Transitions,
    features: Features,
    form: Form,
    settings: Cloning,
    key: PRNGKeyArray,
    progress: Progress,
) -> tuple[Clone, ErrorModel]:
    """Clone all the demonstrations at the best decay, and model its errors on unseen states."""
    if len(demos) < 2:
        raise InputError(f"cross-validation needs at least 2 demonstrations, got {len(demos)}")
    folds = assign_folds(len(demos), settings.folds)
    sides = form.censored_side(demos.actions)

    def hold_out(decay: float) -> HeldOut:
        result = HeldOut(np.empty(demos.actions.shape), np.empty(len(demos)))
        for fold in np.unique(folds):
            unseen = folds == fold
            clone = fit_clone(demos, features, form, settings, key, decay, np.flatnonzero(~unseen))
            result.locations[unseen] = clone.location(demos.observations)[unseen]
            result.leverages[unseen] = clone.leverage(demos.observations)[unseen]
        return result

    # The error is close to unimodal in the decay, so the search stops once it rises.
    trials: list[tuple[float, float, HeldOut]] = []
    for decay in sorted(settings.decays):
        held_out = hold_out(decay)
        error = float(np.abs(_excess(held_out.locations - demos.actions, sides)).mean())
        trials.append((error, decay, held_out))
        progress("validation", len(trials), len(settings.decays) + 1, {"held_out_error": error})
        if error > 1.02 * min(trial[0] for trial in trials):
            break
    error, decay, held_out = min(trials, key=lambda trial: trial[0])
    clone = fit_clone(demos, features, form, settings, key, decay, np.arange(len(demos)))
    done = len(settings.decays) + 1
    progress("validation", done, done, {"held_out_error": error})
    return clone, fit_error_model(held_out.locations - demos.actions, sides, held_out.leverages)


def fit_clone(
    demos: Transitions,
    features: Features,
    form: Form,
    settings: Cloning,
    key: PRNGKeyArray,
    decay: float,
    rows: Int[np.ndarray, " k"],
) -> Clone:
    """Fit to the given rows. The others stay in the arrays so that folds share compiled code."""
    init_key, batch_key = jax.random.split(key)
    batches = numpy_generator(batch_key).choice(rows, (settings.steps, settings.batch_size))
    policy = features.init(init_key, demos.observation_dim, demos.action_dim)
    arrays = demos.observations, demos.actions, form.censored_side(demos.actions)
    data = form, *map(jnp.asarray, arrays), jnp.float32(decay / len(rows))
    policy = minimise(_loss, policy, data, batches, settings.learning_rate, "cloning")

    phi = _features(policy, demos.observations)[rows]
    eigenvalues, basis = np.linalg.eigh(phi.T @ phi)
    return Clone(policy, basis / np.sqrt(eigenvalues.clip(0) + decay), decay, form.value)


def assign_folds(count: int, folds: int) -> Int[np.ndarray, " count"]:
    """Deal blocks of consecutive steps to the folds in turn."""
    return np.arange(count) // np.clip(count // (20 * folds), 1, BLOCK_LENGTH) % folds


def _excess(residuals: Values, sides: Values) -> Values:
    """The residuals, less those that overshoot a bound at which the expert saturated too."""
    return residuals * (residuals * sides <= 0)


def _loss(
    policy: Regressor, data: tuple[Form, Array, Array, Array, Scalar], rows: Int[Array, " batch"]
) -> Scalar:
    form, states, actions, sides, decay = data
    residuals = form.location(policy(states[rows])) - actions[rows]
    errors = jnp.sum(_excess(residuals, sides[rows]) ** 2, axis=1)
    return (errors.mean() + decay * policy.network.squared_weights()) / 2


@eqx.filter_jit
def _location(policy: Regressor, form: Form, states: Array) -> Float[Array, "n act"]:
    return form.location(policy(states))


def _features(policy: Regressor, states: np.ndarray) -> Float[np.ndarray, "n features"]:
    return np.asarray(eqx.filter_jit(Regressor.features)(policy, states), np.float64)
