"""A cloned policy with several peaks, whose weight decay and spread come from cross-validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logsumexp
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from qvirl.cloning.features import Regressor
from qvirl.cloning.regression import predict
from qvirl.cloning.validation import Actions, CrossValidation, Locations
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.q.mixture import output_count, split_outputs
from qvirl.q.quadratic import log_normal_cdf
from qvirl.storage import storable
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.support.optimise import minimise
from qvirl.support.progress import Progress
from qvirl.support.randomness import numpy_generator

Outputs = Float[np.ndarray, "n outputs"]
Sds = Float[np.ndarray, " act"]

FIRST_SD, SMALLEST_SD = 0.3, 0.01
# Components that started together would stay together.
FIRST_SEPARATION = 0.3
SPREAD_STEPS, SPREAD_RATE, MOST_JUDGED_STEPS = 200, 0.1, 5000


class MixtureHead(NamedTuple):
    """How a network's outputs are read as a mixture of Gaussians that share their sds."""

    form: Form
    components: int

    def log_likelihoods(
        self, outputs: Float[Array, "n outputs"], sds: Float[Array, " act"], actions: Array
    ) -> Float[Array, " n"]:
        mu, logits = split_outputs(outputs, self.components)
        z = (actions[:, None] - self.form.location(mu)) / sds
        sides = self.form.censored_side(actions)
        inside = -(z**2 + np.log(2 * np.pi)) / 2 - jnp.log(sds)
        each = jnp.where(sides[:, None] == 0, inside, log_normal_cdf(-sides[:, None] * z))
        return logsumexp(jax.nn.log_softmax(logits) + each.sum(2), axis=1)

    def best_spread(self, outputs: Outputs, actions: Actions) -> tuple[Sds, float]:
        """The components' sds that fit these predictions best, and the mean log likelihood."""
        rows = slice(None, None, len(actions) // MOST_JUDGED_STEPS + 1)
        data = self, to_device(outputs[rows]), to_device(actions[rows])
        start = to_device(np.full(actions.shape[1], np.log(FIRST_SD)))
        log_sds = minimise(
            _spread_loss, start, data, np.zeros(SPREAD_STEPS), SPREAD_RATE, "cloning"
        )
        return np.asarray(_sds(log_sds), float), -float(_compiled_spread_loss(log_sds, data, None))


@storable("mixture_clone")
class MixtureClone(eqx.Module):
    """`variance` is each component's about held-out actions, and `misfit` its excess over that
    about the training ones."""

    policy: Regressor
    variance: Float[np.ndarray, " act"]
    misfit: Float[np.ndarray, " act"]
    decay: float
    held_out_log_likelihood: float
    components: int = eqx.field(static=True)
    form: str = eqx.field(static=True)


@dataclass(frozen=True)
class MixtureValidation(CrossValidation):
    components: int

    @property
    def head(self) -> MixtureHead:
        return MixtureHead(self.form, self.components)

    @property
    def output_count(self) -> int:
        return output_count(self.demos.action_dim, self.components)

    def predict(self, policy: Regressor, states: Float[np.ndarray, "n obs"]) -> Array:
        return predict(policy, Form.UNBOUNDED, states)

    def train(
        self,
        examples: Examples,
        rows: Int[np.ndarray, " k"],
        decay: float,
        key: PRNGKeyArray,
        near: Regressor | None,
    ) -> Regressor:
        init_key, batch_key = jax.random.split(key)
        rng, settings = numpy_generator(batch_key), self.settings
        policy = self.features.init(init_key, examples.observation_dim, self.output_count)
        start = (
            spread_out(policy, self.components),
            jnp.full(examples.action_dim, np.log(FIRST_SD), jnp.float32),
        )
        batches = rng.choice(rows, (settings.steps, settings.batch_size))
        data = examples, self.head, to_device(decay / len(rows))
        return minimise(_loss, start, data, batches, settings.learning_rate, "cloning")[0]


def fit_mixture_clone(validation: MixtureValidation, progress: Progress) -> MixtureClone:
    demos, head = validation.demos, validation.head

    def error(outputs: Locations, actions: Actions) -> float:
        """In the actions' units, which is what the search's tolerance assumes."""
        return float(np.exp(-head.best_spread(outputs, actions)[1] / demos.action_dim))

    decay = validation.choose_decay(error, progress)
    sds, score = head.best_spread(validation.predict_held_out(decay, attempt=0), demos.actions)
    (policy,) = validation.fit_to_all(decay, attempts=1)
    fitted = demos.map_states(partial(validation.predict, policy))
    seen, _ = head.best_spread(fitted, demos.actions)
    validation.report_done(progress)
    misfit = (sds**2 - seen**2).clip(0)
    return MixtureClone(policy, sds**2, misfit, decay, score, head.components, head.form.value)


def spread_out(policy: Regressor, components: int) -> Regressor:
    """With its components evenly spaced along the diagonal of the actions."""
    size = (len(policy.network.biases[-1]) + 1) // components - 1
    offsets = FIRST_SEPARATION * np.repeat(np.linspace(-1, 1, components), size)
    bias = to_device(np.pad(offsets, (0, components - 1)))
    biases = (*policy.network.biases[:-1], bias)
    return replace(policy, network=replace(policy.network, biases=biases))


def _sds(log_sds: Float[Array, " act"]) -> Float[Array, " act"]:
    return SMALLEST_SD + jnp.exp(log_sds)


def _spread_loss(log_sds: Array, data: tuple[MixtureHead, Array, Array], _: Array | None) -> Scalar:
    head, outputs, actions = data
    return -head.log_likelihoods(outputs, _sds(log_sds), actions).mean()


_compiled_spread_loss = compiled(_spread_loss)


def _loss(
    parameters: tuple[Regressor, Array], data: tuple[Examples, MixtureHead, Scalar], rows: Array
) -> Scalar:
    """The decay is divided by the variance, so that it means what it does for a single peak."""
    (policy, log_sds), (examples, head, decay) = parameters, data
    sds, outputs = _sds(log_sds), policy(examples.states(rows))
    fit = head.log_likelihoods(outputs, sds, jnp.asarray(examples.actions[rows])).mean()
    variance = jax.lax.stop_gradient(jnp.exp(2 * jnp.log(sds).mean()))
    return decay / variance * policy.network.squared_weights() / 2 - fit
