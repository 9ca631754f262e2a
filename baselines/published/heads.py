"""One state's Gaussian Q-function, as an encoder describes it.

Q is a mean plus a few latent Gaussians. Any two of those, in any two states, have the covariance
sd sd' rbf(embedding, embedding').
"""

from abc import abstractmethod
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from qvirl.q.family import Action
from qvirl.q.gaussian import MAXIMA, log_choice_probabilities
from qvirl.q.quadratic import QuadraticQ

Embeddings = Float[Array, "latents embedding"]


def correlation(embeddings: Embeddings) -> Float[Array, "latents latents"]:
    gaps = sum((column[:, None] - column) ** 2 for column in embeddings.T)
    return jnp.exp(-gaps / 2)


def cross_correlation(first: Embeddings, second: Embeddings) -> Float[Array, "first second"]:
    """The same kernel as one matrix product: faster for many points, and a little less exact."""
    centre = jax.lax.stop_gradient(first.mean(0))
    left, right = first - centre, second - centre
    halves = [-jnp.sum(side**2, axis=1) / 2 for side in (left, right)]
    left = jnp.column_stack([left, halves[0], jnp.ones_like(halves[0])])
    return jnp.exp(left @ jnp.column_stack([right, jnp.ones_like(halves[1]), halves[1]]).T)


class Term(NamedTuple):
    """mean + loadings . (standard normals with these embeddings) + independent noise."""

    mean: Scalar
    loadings: Float[Array, " latents"]
    embeddings: Embeddings
    extra_variance: Scalar


class Head(eqx.Module):
    sds: Float[Array, " latents"]
    embeddings: Embeddings

    @property
    def covariance(self) -> Float[Array, "latents latents"]:
        return self.sds[:, None] * correlation(self.embeddings) * self.sds

    @abstractmethod
    def value_of(self, action: Action) -> Term: ...

    @abstractmethod
    def best_value(self, maximum: str) -> Term: ...

    @abstractmethod
    def log_likelihood(self, action: Action, beta: float) -> Scalar: ...


class DiscreteHead(Head):
    """One latent for each action. Actions are one-hot."""

    means: Float[Array, " actions"]

    def value_of(self, action: Action) -> Term:
        sd, embedding = action @ self.sds, action @ self.embeddings
        return Term(action @ self.means, sd[None], embedding[None], jnp.zeros_like(sd))

    def best_value(self, maximum: str) -> Term:
        best = MAXIMA[maximum](self.means, self.covariance)
        return Term(best.mean, best.weights * self.sds, self.embeddings, best.extra_variance)

    def log_likelihood(self, action: Action, beta: float) -> Scalar:
        return action @ log_choice_probabilities(self.means, self.covariance, beta)


class QuadraticHead(Head):
    """The latents are the lift c and the shift g of mu, about the quadratic `q`."""

    q: QuadraticQ

    def value_of(self, action: Action) -> Term:
        slopes = jnp.append(1, self.q.curvature @ (action - self.q.peak))
        mean = self.q(action)
        return Term(mean, slopes * self.sds, self.embeddings, jnp.zeros_like(mean))

    def best_value(self, maximum: str) -> Term:
        """V gains g' P g / 2 where mu is free to move. `clark` keeps that term's two moments."""
        free = (self.q.peak == self.q.location) & (maximum == "clark")
        gain = (self.q.curvature * free * free[:, None]) @ self.covariance[1:, 1:]
        mean = self.q.value + jnp.trace(gain) / 2
        return Term(mean, self.sds[:1], self.embeddings[:1], jnp.sum(gain * gain.T) / 2)

    def log_likelihood(self, action: Action, beta: float) -> Scalar:
        """E log pi. Under the published log E pi, g's spread could replace the expert's noise."""
        shifts = self.covariance[1:, 1:]
        coupling = jnp.sum(jnp.tril(self.q.curvature * shifts, -1))
        return self.q.log_likelihood(action, jnp.float32(beta), jnp.diag(shifts)) - beta * coupling
