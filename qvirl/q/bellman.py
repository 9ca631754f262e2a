"""Q from the reward, by one linear solve of the Bellman equation for each reward feature.

For a fixed policy the equation is J theta = r, with one row for each transition. It is solved by
least-squares temporal differences (LSTD; Bradtke and Barto, 1996), which first projects J on the
features of (s, a). That keeps noise in the successors from biasing the answer.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import linalg

from qvirl.q.family import QFamily
from qvirl.q.linear_q import LinearQ, Theta
from qvirl.support.arrays import map_blocks
from qvirl.support.compilation import compiled

# Slopes vary more smoothly with the state than values do, and curvatures more smoothly still.
SLOPE_STIFFNESS, CURVATURE_STIFFNESS = 100.0, 3000.0

# Each row is [Q at zero weights, its derivative by each output of the perturbation].
Tangents = Float[np.ndarray, "n 1+outputs"]


class Solution(NamedTuple):
    """For the reward `features @ x`, theta = origin + responses @ x + sqrt(v) root @ noise.

    v is that reward's mean squared Bellman residual, x' `residuals` x + `least_residual`, and the
    noise is standard normal. `whitener` is the inverse of `root`.
    """

    origin: Theta
    responses: Float[np.ndarray, "weights features"]
    root: Float[np.ndarray, "weights weights"]
    whitener: Float[np.ndarray, "weights weights"]
    residuals: Float[np.ndarray, "features features"]
    least_residual: float

    def theta(self, x: Float[np.ndarray, " features"]) -> Theta:
        return self.origin + self.responses @ x


class Lstd:
    """Q is `design @ theta` at n steps. `ridge` penalises each weight's square."""

    def __init__(self, design: Float[np.ndarray, "n weights"], ridge: Theta) -> None:
        self._design, self._ridge = design, ridge
        root = linalg.cholesky(design.T @ design + np.diag(ridge), lower=True)
        self._instruments = linalg.solve_triangular(root, design.T, lower=True)

    def solve(
        self,
        future: Float[np.ndarray, "n weights"],
        constant: Float[np.ndarray, " n"],
        features: Float[np.ndarray, "n features"],
    ) -> Solution:
        """Of `(design - future) @ theta = constant + features @ x`, for every x."""
        jacobian = self._design - future
        projected = self._instruments @ jacobian
        whitener = linalg.cholesky(projected.T @ projected + np.diag(self._ridge))
        root = linalg.lapack.dtrtri(whitener)[0]
        targets = np.column_stack([constant, features])
        solved = root @ (root.T @ (projected.T @ (self._instruments @ targets)))
        errors = jacobian @ solved - targets
        # As in generalised cross-validation: a residual that was fitted understates a new one.
        spare = len(errors) - len(root) + self._ridge @ (root**2).sum(1)
        residuals = errors.T @ errors * len(errors) / max(spare, 1) ** 2
        return Solution(
            solved[:, 0], solved[:, 1:], root, whitener, residuals[1:, 1:], residuals[0, 0]
        )


@dataclass(frozen=True)
class BellmanEquation:
    """On n transitions, of which `features` are the reward's.

    `roughness` is each weight's penalty, for each transition and for its output's typical size.
    """

    q: LinearQ
    actions: Float[np.ndarray, "n act"]
    next_q: LinearQ
    discounts: Float[np.ndarray, " n"]
    features: Float[np.ndarray, "n features"]
    roughness: Theta
    curvature_stiffness: float = CURVATURE_STIFFNESS

    @cached_property
    def ridge(self) -> Theta:
        q = self.q
        sizes = (self._taken[:, 1:] ** 2).sum(0) + 1e-3
        counts = 1, q.slope_gains.shape[1], q.curvature_count
        stiffness = np.repeat([1, SLOPE_STIFFNESS, self.curvature_stiffness], counts)
        return self.roughness * np.repeat(stiffness * sizes, np.diff(q.edges))

    def greedy(self, theta: Theta) -> Tangents:
        """Each successor's Q at the best action under theta, among those that the data span."""
        span = self.actions.min(0), self.actions.max(0)
        return _tangents(self.next_q, theta, self.actions, span)

    def solve(self, successors: Tangents) -> Solution:
        """For the policy that gave `successors`."""
        future = self.discounts[:, None] * successors
        constant = future[:, 0] - self._taken[:, 0]
        return self._system.solve(self.next_q.pull_back(future[:, 1:]), constant, self.features)

    @cached_property
    def _taken(self) -> Tangents:
        """Q at the actions that were taken."""
        return _tangents(self.q, 0 * self.roughness, self.actions, None)

    @cached_property
    def _system(self) -> Lstd:
        return Lstd(self.q.pull_back(self._taken[:, 1:]), self.ridge)


def _tangents(
    q: LinearQ, theta: Theta, actions: Float[np.ndarray, "n act"], span: tuple | None
) -> Tangents:
    """At the given actions or, given a span to keep them in, at the best ones."""
    rows = q.base, q.perturbations(theta).astype(np.float32), actions
    return map_blocks(partial(_row_tangents, span), rows).astype(float)


@compiled
def _row_tangents(
    span: tuple[Array, Array] | None,
    rows: tuple[QFamily, Float[Array, "n outputs"], Float[Array, "n act"]],
) -> Float[Array, "n 1+outputs"]:
    def row(q: QFamily, perturbation: Array, action: Array) -> Array:
        if span is not None:
            action = q.greedy(perturbation, *span)
        value, slopes = jax.value_and_grad(lambda p: q.perturb(p)(action))(0 * perturbation)
        return jnp.append(value, slopes)

    return jax.vmap(row)(*rows)
