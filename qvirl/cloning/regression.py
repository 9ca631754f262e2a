"""Regression of actions on states, in model units."""

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, Scalar

from qvirl.errors import require_count, require_positive
from qvirl.features import Features, Regressor
from qvirl.forms import Form
from qvirl.optimise import minimise
from qvirl.randomness import numpy_generator
from qvirl.scaling import Values
from qvirl.transitions import Transitions


@dataclass(frozen=True)
class Cloning:
    """Settings. `decays` weigh the squared weights against the summed error."""

    steps: int = 6000
    batch_size: int = 128
    learning_rate: float = 1e-2
    folds: int = 5
    decays: tuple[float, ...] = (0.02, 0.1, 0.5, 2.5, 12.5)

    def __post_init__(self) -> None:
        object.__setattr__(self, "decays", tuple(self.decays))
        require_count(steps=self.steps, batch_size=self.batch_size)
        require_count(2, folds=self.folds)
        require_positive(learning_rate=self.learning_rate, decays=min(self.decays, default=0))


def fit_policy(
    demos: Transitions,
    rows: Int[np.ndarray, " k"],
    decay: float,
    features: Features,
    form: Form,
    settings: Cloning,
    key: PRNGKeyArray,
) -> Regressor:
    """Fit to the given rows. The others stay in the arrays so that folds share compiled code."""
    init_key, batch_key = jax.random.split(key)
    batches = numpy_generator(batch_key).choice(rows, (settings.steps, settings.batch_size))
    policy = features.init(init_key, demos.observation_dim, demos.action_dim)
    arrays = demos.observations, demos.actions, form.censored_side(demos.actions)
    data = form, *map(jnp.asarray, arrays), jnp.float32(decay / len(rows))
    return minimise(_loss, policy, data, batches, settings.learning_rate, "cloning")


@eqx.filter_jit
def predict(
    policy: Regressor, form: Form, states: Float[ArrayLike, "n obs"]
) -> Float[Array, "n act"]:
    return form.location(policy(jnp.asarray(states)))


def uncensored(residuals: Values, censored_sides: Values) -> Values:
    """`location - action`, but zero where it overshoots a bound that the expert pressed on too."""
    return residuals * (residuals * censored_sides <= 0)


def _loss(
    policy: Regressor, data: tuple[Form, Array, Array, Array, Scalar], rows: Int[Array, " batch"]
) -> Scalar:
    form, states, actions, sides, decay = data
    locations = form.location(policy(states[rows]))
    if form is Form.DISCRETE:
        deviances = -2 * jax.nn.log_softmax(locations) * actions[rows]
    else:
        deviances = uncensored(locations - actions[rows], sides[rows]) ** 2
    return (jnp.sum(deviances, axis=1).mean() + decay * policy.network.squared_weights()) / 2
