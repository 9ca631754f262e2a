"""The demonstrations' term of the log density, computed block by block."""

from dataclasses import replace
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Scalar
from scipy.sparse.csgraph import connected_components

from qvirl.data.examples import Examples
from qvirl.q.family import QFamily, log_likelihoods
from qvirl.q.linear_q import LinearQ, QBasis, Weights
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled

BLOCK = 2000


class Likelihood(eqx.Module):
    """A lift changes no action's probability, so `q` has none, and reads only the later weights."""

    q: LinearQ
    actions: Float[Array, "n act"]
    beta: Scalar
    misfit: Float[Array, " act"]

    @classmethod
    def of(
        cls,
        basis: QBasis,
        demos: Examples,
        beta: Scalar,
        misfit: Float[Array, " act"],
    ) -> Self:
        q = demos.map_states(lambda block: basis(block).without_lifts())
        return cls(jax.device_put(q), to_device(demos.actions), beta, misfit)

    def __call__(self, weights: Weights) -> Scalar:
        own = weights[-self.q.weight_count :]

        def total(start: int | Int[Array, ""], size: int) -> Scalar:
            part = self._rows(start, size)
            return log_likelihoods(part.q(own), part.actions, self.beta, self.misfit).sum()

        blocks, rest = divmod(len(self.actions), BLOCK)
        if len(self.actions) <= BLOCK:
            return total(0, len(self.actions))
        # The gradient recomputes each block, and so keeps nothing of the data's size.
        block_total = jax.checkpoint(lambda start: total(start, BLOCK), prevent_cse=False)
        totals = jax.lax.map(block_total, BLOCK * np.arange(blocks))
        return totals.sum() + total(blocks * BLOCK, rest)

    def information(self, weights: Weights) -> Float[np.ndarray, "weights weights"]:
        """Minus the Hessian, with each demonstration's part made positive semi-definite."""
        size, count = self.q.weight_count, len(self.actions)
        total = np.zeros((len(weights), len(weights)))
        for start in range(0, count, BLOCK):
            hessians, features = self._expand(weights, jnp.int32(start), min(BLOCK, count - start))
            _add_information(total[-size:, -size:], np.asarray(hessians), features)
        return total

    def _rows(self, start: int | Int[Array, ""], size: int) -> Self:
        rows = self.q, self.actions
        q, actions = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, size), rows)
        return replace(self, q=q, actions=actions)

    @compiled
    def _expand(
        self, weights: Weights, start: Int[Array, ""], size: int
    ) -> tuple[Float[Array, "size outputs outputs"], list[Float[Array, "size _"]]]:
        """Each row's Hessian in Q's perturbation, and each output's features."""

        def term(perturbation: Array, q: QFamily, action: Array) -> Scalar:
            return q.perturb(perturbation).log_likelihood(action, self.beta, self.misfit)

        part = self._rows(start, size)
        perturbations = part.q.perturbations(weights[-self.q.weight_count :])
        hessians = jax.vmap(jax.hessian(term))(perturbations, part.q.base, part.actions)
        return hessians, part.q.feature_blocks()


def _add_information(
    total: Float[np.ndarray, "weights weights"],
    hessians: Float[np.ndarray, "n outputs outputs"],
    features: list[Float[Array, "n _"]],
) -> None:
    """Add Phi_k' diag(curvatures[:, k, l]) Phi_l to each block (k, l).

    Groups of outputs that no Hessian couples are taken apart. With a diagonal P, each action
    dimension is such a group.
    """
    edges = np.cumsum([0, *(block.shape[1] for block in features)])
    count, groups = connected_components((hessians != 0).any(axis=0), directed=False)
    for outputs in (np.flatnonzero(groups == group) for group in range(count)):
        eigenvalues, basis = np.linalg.eigh(hessians[:, outputs][..., outputs].astype(np.float64))
        curvatures = basis * (-eigenvalues).clip(0)[:, None] @ basis.mT
        phis = [np.asarray(features[k], np.float64) for k in outputs]
        spans = [slice(edges[k], edges[k + 1]) for k in outputs]
        for i, j in np.ndindex(curvatures.shape[1:]):
            total[spans[i], spans[j]] += (phis[i].T * curvatures[:, i, j]) @ phis[j]
