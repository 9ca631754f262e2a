"""The posterior over Q-functions, in model units."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from qvirl.cloning.clone import Clone
from qvirl.cloning.novelty import similarity
from qvirl.data.forms import Form
from qvirl.posterior.weights import WeightDistribution
from qvirl.q.family import action_values
from qvirl.q.linear_q import QBasis, Weights
from qvirl.q.quadratic import QuadraticQ
from qvirl.storage import storable
from qvirl.support.arrays import map_blocks, to_device
from qvirl.support.compilation import compiled
from qvirl.support.randomness import correlated_noise

States = Float[np.ndarray, "n obs"]
Actions = Float[np.ndarray, "n act"]


class Moments(NamedTuple):
    """The posterior of mu(s) and of Q(s, a). Both spreads include `misfit`."""

    location: Actions
    covariance: Float[np.ndarray, "n act act"]
    misfit: Actions
    inverse_curvature: Float[np.ndarray, "n act act"]
    value: Float[np.ndarray, " n"]
    value_variance: Float[np.ndarray, " n"]


class Draws(NamedTuple):
    locations: Float[np.ndarray, "count n act"]
    values: Float[np.ndarray, "count n"]


@storable("q_process")
@dataclass(frozen=True, eq=False)
class QProcess:
    """Q under the weights' posterior, with mu shifted further by the features' own misfit.

    Where the features are a clone's, the weights' posterior takes them as given, though they were
    fitted to the same demonstrations. Wherever the clone expects a larger error, the difference is
    added. Only models of formats 1 to 4 have a `shift_prior`: a prior covariance for the slopes'
    weights, which first narrows that error.
    """

    basis: QBasis
    weights: WeightDistribution
    clone: Clone | None
    shift_prior: Float[np.ndarray, "act features features"] | None = None

    @property
    def truncated(self) -> bool:
        return getattr(self.basis.network, "form", None) == Form.TRUNCATED

    @property
    def censored(self) -> bool:
        return getattr(self.basis.network, "form", None) == Form.SATURATING

    def location(self, states: States) -> Actions:
        """mu at the mean weights."""
        return np.asarray(_location(self.basis, states, to_device(self.weights.mean)))

    def moments(self, states: States, actions: Actions | None = None) -> Moments:
        """Linearised in the weights, which is exact but for the spread of the curvature."""
        if actions is None:
            actions = np.zeros((len(states), self.basis.network.action_dim), np.float32)
        mean, scale = to_device(self.weights.mean), to_device(self.weights.scale)
        prior = None if self.shift_prior is None else to_device(self.shift_prior)
        parts = map_blocks(
            lambda block: _linearise(self.basis, block[0], block[1], mean, scale, prior),
            (states, actions),
        )
        location, covariance, curvature, value, value_variance, slopes, prior_variance = (
            part.astype(float) for part in parts
        )
        misfit = np.zeros_like(location)
        if self.clone is not None:
            cloning = self.clone.misfit(states, location)
            narrowed = cloning / (1 + cloning / prior_variance)
            misfit = (narrowed - np.diagonal(covariance, 0, 1, 2)).clip(0)
        return Moments(
            location=location,
            covariance=covariance + misfit[..., None] * np.eye(location.shape[1]),
            misfit=misfit,
            inverse_curvature=np.linalg.inv(curvature),
            value=value,
            value_variance=value_variance + (slopes**2 * misfit).sum(1),
        )

    def sample(
        self,
        states: States,
        actions: Actions,
        misfit: Actions,
        rng: np.random.Generator,
        count: int,
    ) -> Draws:
        """Whole Q-functions, read at the given points. The misfit varies smoothly between them."""
        weights = self.weights.sample(rng, count)
        fields = correlated_noise(similarity(states, states), rng, count * misfit.shape[1])
        shifts = fields.reshape(count, *misfit.T.shape).mT * np.sqrt(misfit)
        arrays = map(to_device, (states, actions, weights, shifts))
        return Draws(*map(np.asarray, _read_draws(self.basis, *arrays)))


@compiled
def _location(basis: QBasis, states: States, weights: Weights) -> Float[Array, "n act"]:
    return jax.vmap(lambda q: q.location)(basis(states)(weights))


@compiled
def _read_draws(
    basis: QBasis, states: Array, actions: Array, weights: Array, shifts: Array
) -> tuple[Float[Array, "count n act"], Float[Array, "count n"]]:
    q = basis(states)

    def read(weights: Weights, shifts: Float[Array, "n act"]) -> tuple[Array, Array]:
        drawn = jax.vmap(lambda q, shift: q.shifted(shift))(q(weights), shifts)
        return jax.vmap(lambda q: q.location)(drawn), action_values(drawn, actions)

    return jax.vmap(read)(weights, shifts)


@compiled
def _linearise(
    basis: QBasis,
    states: States,
    actions: Actions,
    mean: Weights,
    scale: Array,
    prior: Array | None,
) -> tuple[Array, ...]:
    q = basis(states)

    def at_state(
        base: QuadraticQ, action: Array, perturbation: Array, root: Float[Array, "outputs weights"]
    ) -> tuple[Array, ...]:
        at_mean = base.perturb(perturbation)
        spread = jax.jacfwd(lambda p: base.perturb(p).location)(perturbation) @ root
        value, slopes = jax.value_and_grad(lambda p: base.perturb(p)(action))(perturbation)
        shift_slopes = jax.grad(lambda shift: at_mean.shifted(shift)(action))(0 * action)
        return (
            *(at_mean.location, spread @ spread.T, at_mean.curvature),
            *(value, jnp.sum((slopes @ root) ** 2), shift_slopes),
        )

    roots = jax.vmap(q.perturbations, in_axes=1, out_axes=2)(scale)
    prior_variance = jnp.full(actions.shape, jnp.inf)
    if prior is not None:
        prior_variance = jnp.einsum("nf,afg,ng->na", q.slope_features, prior, q.slope_features)
    moments = jax.vmap(at_state)(q.base, jnp.asarray(actions), q.perturbations(mean), roots)
    return *moments, prior_variance
