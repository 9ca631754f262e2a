"""Regression of actions on states, in model units."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, Scalar

from qvirl.cloning.features import Features, Regressor
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.data.scaling import Values
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.support.errors import require_count, require_positive
from qvirl.support.optimise import minimise
from qvirl.support.randomness import numpy_generator


@dataclass(frozen=True)
class Cloning:
    """Settings. `decays` weigh the squared weights against the summed error.

    The refits that only show where policies disagree take at most `peer_steps`.
    """

    steps: int = 6000
    batch_size: int = 128
    learning_rate: float = 1e-2
    folds: int = 5
    decays: tuple[float, ...] = (0.02, 0.1, 0.5, 2.5, 12.5)
    peer_steps: int = 1000

    def __post_init__(self) -> None:
        object.__setattr__(self, "decays", tuple(self.decays))
        require_count(steps=self.steps, peer_steps=self.peer_steps, batch_size=self.batch_size)
        require_count(2, folds=self.folds)
        require_positive(learning_rate=self.learning_rate, decays=min(self.decays, default=0))


def fit_policy(
    examples: Examples,
    form: Form,
    rows: Int[np.ndarray, " k"],
    decay: float,
    features: Features,
    settings: Cloning,
    key: PRNGKeyArray,
    near: Regressor | None = None,
) -> Regressor:
    """Fit to the given rows, from random weights. These are added to those of `near`, if given."""
    init_key, batch_key = jax.random.split(key)
    batches = numpy_generator(batch_key).choice(rows, (settings.steps, settings.batch_size))
    policy = features.init(init_key, examples.observation_dim, examples.action_dim)
    if near is not None:
        policy = jax.tree.map(jnp.add, policy, near)
    data = examples, form, to_device(decay / len(rows))
    return minimise(_loss, policy, data, batches, settings.learning_rate, "cloning")


@compiled
def predict(
    policy: Regressor, form: Form, states: Float[ArrayLike, "n obs"]
) -> Float[Array, "n act"]:
    return form.location(policy(jnp.asarray(states)))


def uncensored(residuals: Values, censored_sides: Values) -> Values:
    """`location - action`, but zero where it overshoots a bound that the expert pressed on too."""
    return residuals * (residuals * censored_sides <= 0)


def mean_error(
    form: Form, locations: Float[np.ndarray, "n act"], actions: Float[np.ndarray, "n act"]
) -> float:
    """The absolute error, by which a weight decay is chosen."""
    return float(np.abs(uncensored(locations - actions, form.censored_side(actions))).mean())


def _loss(
    policy: Regressor, data: tuple[Examples, Form, Scalar], rows: Int[Array, " batch"]
) -> Scalar:
    examples, form, decay = data
    locations, actions = form.location(policy(examples.states(rows))), examples.actions[rows]
    if form is Form.DISCRETE:
        deviances = -2 * jax.nn.log_softmax(locations) * actions
    else:
        deviances = uncensored(locations - actions, form.censored_side(actions)) ** 2
    return (jnp.sum(deviances, axis=1).mean() + decay * policy.network.squared_weights()) / 2
