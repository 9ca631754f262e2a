"""The Boltzmann likelihood of the demonstrated actions, as a function of Q's weights.

Q is in units of 1 / beta here, so that the expert acts with probability proportional to exp Q.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Scalar
from scipy.sparse.csgraph import connected_components

from qvirl.q.family import QFamily, log_likelihoods
from qvirl.q.linear_q import LinearQ, Theta, Weights
from qvirl.support.arrays import map_blocks
from qvirl.support.compilation import compiled

BLOCK = 2000


class Expansion(NamedTuple):
    """The log-likelihood as a quadratic in theta, about `centre`."""

    centre: Theta
    value: float
    gradient: Theta
    information: Float[np.ndarray, "weights weights"]

    def __call__(self, theta: Theta) -> float:
        step = theta - self.centre
        return float(self.value + step @ (self.gradient - self.information @ step / 2))

    def towards(self, other: "Expansion", share: float) -> "Expansion":
        """The weighted mean of the two quadratics, about the other's centre."""
        gradient = self.gradient - self.information @ (other.centre - self.centre)
        own: tuple[Any, ...] = self(other.centre), gradient, self.information
        mixed = (x + share * (y - x) for x, y in zip(own, other[1:], strict=True))
        return Expansion._make([other.centre, *mixed])


class Likelihood(eqx.Module):
    """`misfit` is the variance of an error in the best action, over which it is averaged.

    Without it, a Q that fits a noiseless expert exactly would grow sharper without limit.
    """

    q: LinearQ
    actions: Float[np.ndarray, "n act"]
    misfit: Float[np.ndarray, " act"]

    def __call__(self, weights: Weights) -> Scalar:
        """The total, for compiled code."""

        def total(start: int | Int[Array, ""], size: int) -> Scalar:
            part = self._rows(start, size)
            actions, misfit = jnp.asarray(part.actions), jnp.asarray(self.misfit)
            return log_likelihoods(part.q(weights), actions, jnp.float32(1), misfit).sum()

        blocks, rest = divmod(len(self.actions), BLOCK)
        if len(self.actions) <= BLOCK:
            return total(0, len(self.actions))
        # The gradient recomputes each block, and so keeps nothing of the data's size.
        block_total = jax.checkpoint(lambda start: total(start, BLOCK), prevent_cse=False)
        totals = jax.lax.map(block_total, BLOCK * np.arange(blocks))
        return totals.sum() + total(blocks * BLOCK, rest)

    def terms(self, theta: Theta) -> Float[np.ndarray, " n"]:
        """Each demonstration's log-likelihood."""
        return self._derivatives(theta)[0]

    def expand(self, draws: Float[np.ndarray, "draws weights"]) -> Expansion:
        """The quadratic whose value, gradient and curvature have the same means over the draws.

        One draw gives Taylor's expansion, for Newton's method. Draws from a Gaussian give the
        expansion whose Newton step is a natural-gradient step on that Gaussian's ELBO.
        """
        each = [self._derivatives(theta) for theta in draws]
        values, slopes, hessians = (np.mean(part, axis=0) for part in zip(*each, strict=True))
        features, centre = self.q.feature_blocks(), draws.mean(0)
        gradient = np.concatenate([slope @ x for slope, x in zip(slopes.T, features, strict=True)])
        information = _information(hessians, features, self.q.edges)
        spread = np.sum((draws - centre) @ information * (draws - centre)) / len(draws)
        return Expansion(centre, float(values.sum() + spread / 2), gradient, information)

    def _derivatives(self, theta: Theta) -> list[Float[np.ndarray, "n ..."]]:
        """Each row's log-likelihood, and its gradient and Hessian by Q's perturbation there."""
        rows = self.q.base, self.q.perturbations(theta).astype(np.float32), self.actions
        parts = map_blocks(partial(_row_derivatives, self.misfit), rows)
        return [part.astype(float) for part in parts]

    def _rows(self, start: int | Int[Array, ""], size: int) -> Self:
        rows = self.q, self.actions
        q, actions = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, size), rows)
        return replace(self, q=q, actions=actions)


@compiled
def _row_derivatives(
    misfit: Float[np.ndarray, " act"],
    rows: tuple[QFamily, Float[Array, "n outputs"], Float[Array, "n act"]],
) -> tuple[Float[Array, " n"], Float[Array, "n outputs"], Float[Array, "n outputs outputs"]]:
    def row(q: QFamily, perturbation: Array, action: Array) -> tuple[Array, Array, Array]:
        def log_likelihood(p: Array) -> Scalar:
            # A change of value moves no action, and its rounding must not pass for evidence.
            moved = q.perturb(p.at[0].set(0))
            return moved.log_likelihood(action, jnp.float32(1), jnp.asarray(misfit))

        def gradient(p: Array) -> tuple[Array, tuple[Array, Array]]:
            term = jax.value_and_grad(log_likelihood)(p)
            return term[1], term

        hessian, (value, slopes) = jax.jacfwd(gradient, has_aux=True)(perturbation)
        return value, slopes, hessian

    return jax.vmap(row)(*rows)


def _information(
    hessians: Float[np.ndarray, "n outputs outputs"],
    features: list[Float[np.ndarray, "n _"]],
    edges: list[int],
) -> Float[np.ndarray, "weights weights"]:
    """Minus the Hessian by the weights, with each row's eigenvalues made positive.

    Groups of outputs that no Hessian couples are taken apart. With a diagonal P, each action
    dimension is such a group.
    """
    total = np.zeros((edges[-1], edges[-1]))
    count, groups = connected_components((hessians != 0).any(axis=0), directed=False)
    for outputs in (np.flatnonzero(groups == group) for group in range(count)):
        eigenvalues, basis = np.linalg.eigh(hessians[:, outputs][..., outputs])
        curvatures = basis * np.abs(eigenvalues)[:, None] @ basis.mT
        spans = [slice(edges[k], edges[k + 1]) for k in outputs]
        for i, j in zip(*np.triu_indices(len(outputs)), strict=True):
            block = (features[outputs[i]].T * curvatures[:, i, j]) @ features[outputs[j]]
            total[spans[i], spans[j]], total[spans[j], spans[i]] = block, block.T
    return total
