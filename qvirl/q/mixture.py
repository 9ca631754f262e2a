"""Q(s, .) at one state, with several peaks: the soft maximum of quadratics that share their P."""

from dataclasses import replace
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logsumexp
from jaxtyping import Array, Float, Scalar

from qvirl.q.discrete import contrasts
from qvirl.q.family import Action, Perturbation, QFamily
from qvirl.q.quadratic import QuadraticQ
from qvirl.support.arrays import largest

ByComponent = Float[Array, " components"]


class MixtureQ(QFamily):
    """Q(a) = log sum_k exp(beta Q_k(a)) / beta, so the expert is a mixture of Gaussians.

    `peak` is the best of the components' peaks. That is the maximum where they coincide or lie far
    apart, and otherwise its value is short of it by less than log(K) / beta.
    """

    components: QuadraticQ
    beta: Scalar

    @classmethod
    def of(cls, components: QuadraticQ, beta: Scalar) -> Self:
        """`components` are stacked along a leading axis."""
        return cls(largest(_peak_values(components, beta)), components, beta)

    def with_value(self, value: Scalar) -> Self:
        raised = replace(self.components, value=self.components.value + value - self.value)
        return type(self)(value, raised, self.beta)

    def __call__(self, action: Action) -> Scalar:
        return _soft_maximum(self.components, self.beta, action)

    @property
    def peak(self) -> Action:
        return _peaks(self.components)[_peak_values(self.components, self.beta).argmax()]

    def log_weights(self, beta: Scalar) -> ByComponent:
        """With a shared P, the components' heights alone decide them."""
        return jax.nn.log_softmax(beta * self.components.value)

    def log_likelihood(self, action: Action, beta: Scalar, misfit: Action) -> Scalar:
        each = jax.vmap(lambda q: q.log_likelihood(action, beta, misfit))(self.components)
        return logsumexp(self.log_weights(beta) + each)

    def perturb(self, perturbation: Perturbation) -> Self:
        """Given [c, each component's g, the `contrasts` of their heights, d]."""
        count, size = _peaks(self.components).shape
        offset, shifts, heights, stiffening = jnp.split(
            perturbation, np.cumsum([1, count * size, count - 1])
        )

        def perturbed(q: QuadraticQ, height: Scalar, shift: Action) -> QuadraticQ:
            return q.perturb(jnp.concatenate([offset + height, shift, stiffening]))

        parts = heights @ contrasts(count), shifts.reshape(count, size)
        return self.of(jax.vmap(perturbed)(self.components, *parts), self.beta)


def output_count(action_dim: int, components: int) -> int:
    return components * (action_dim + 1) - 1


def split_outputs(
    outputs: Float[Array, "n outputs"], components: int
) -> tuple[Float[Array, "n components act"], Float[Array, "n components"]]:
    """A network's outputs as each component's mu, before any squashing, and its logit."""
    mu, heights = jnp.split(outputs, [outputs.shape[1] - components + 1], axis=1)
    shape = len(outputs), components, mu.shape[1] // components
    return mu.reshape(shape), heights @ contrasts(components)


def _soft_maximum(components: QuadraticQ, beta: Scalar, action: Action) -> Scalar:
    return logsumexp(beta * jax.vmap(lambda q: q(action))(components)) / beta


def _peaks(components: QuadraticQ) -> Float[Array, "components act"]:
    return jax.vmap(lambda q: q.peak)(components)


def _peak_values(components: QuadraticQ, beta: Scalar) -> ByComponent:
    return jax.vmap(lambda peak: _soft_maximum(components, beta, peak))(_peaks(components))
