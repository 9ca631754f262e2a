"""The Gaussian link from the reward's weights, through Q's, to the demonstrated actions.

The Bellman solve makes theta Gaussian given w, and the expanded likelihood is Gaussian in theta.
One change of coordinates makes both diagonal, after which theta is integrated out entry by entry.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float
from scipy import linalg

from qvirl.q.bellman import Solution
from qvirl.q.likelihood import Expansion
from qvirl.q.linear_q import Theta


class Factor(NamedTuple):
    """The log-likelihood `constant + shift @ w - w @ precision @ w / 2` of the reward's weights."""

    precision: Float[np.ndarray, "k k"]
    shift: Float[np.ndarray, " k"]
    constant: float

    @classmethod
    def flat(cls, size: int, constant: float = 0.0) -> Self:
        return cls(np.zeros((size, size)), np.zeros(size), constant)

    def posterior(
        self, prior_sd: Float[np.ndarray, " k"]
    ) -> tuple[Float[np.ndarray, " k"], Float[np.ndarray, "k k"], float]:
        """Under a normal prior of mean zero: the mean, a covariance root and the log evidence."""
        upper = linalg.cholesky(
            self.precision * np.outer(prior_sd, prior_sd) + np.eye(len(prior_sd))
        )
        root = prior_sd[:, None] * linalg.lapack.dtrtri(upper)[0] if len(upper) else upper
        pull = self.shift @ root
        return root @ pull, root, self.constant + pull @ pull / 2 - np.log(np.diag(upper)).sum()


@dataclass(frozen=True)
class Link:
    """theta = centre + directions @ u, where u ~ N(origin + responses @ (gains * [w, 1]), error).

    In u the log-likelihood is `value + gradient @ u - information @ u^2 / 2`. `gains` turn the
    basis's rewards into Q's units, and `error` is the variance of the Bellman error.
    """

    centre: Theta
    directions: Float[np.ndarray, "weights weights"]
    origin: Theta
    responses: Float[np.ndarray, "weights k+1"]
    value: float
    gradient: Theta
    information: Theta
    gains: Float[np.ndarray, " k+1"]
    error: float

    @classmethod
    def of(
        cls,
        solution: Solution,
        likelihood: Expansion,
        gains: Float[np.ndarray, " k+1"],
        error: float,
    ) -> Self:
        information, axes = np.linalg.eigh(solution.root.T @ likelihood.information @ solution.root)
        directions = solution.root @ axes
        moves = np.column_stack([solution.origin - likelihood.centre, solution.responses])
        rotated = axes.T @ (solution.whitener @ moves)
        return cls(
            centre=likelihood.centre,
            directions=directions,
            origin=rotated[:, 0],
            responses=rotated[:, 1:],
            value=likelihood.value,
            gradient=likelihood.gradient @ directions,
            information=information.clip(0),
            gains=gains,
            error=error,
        )

    @property
    def slopes(self) -> Float[np.ndarray, "weights k"]:
        return self.responses[:, :-1] * self.gains[:-1]

    @property
    def intercept(self) -> Theta:
        return self.origin + self.gains[-1] * self.responses[:, -1]

    @property
    def shrinkage(self) -> Theta:
        """The share of each u's variance given w that the demonstrations leave."""
        return 1 / (1 + self.error * self.information)

    def factor(self) -> Factor:
        """The likelihood of w, with theta integrated out."""
        kept, slopes, intercept = self.shrinkage, self.slopes, self.intercept
        pull = self.gradient - self.information * intercept
        scaled = slopes * np.sqrt(kept * self.information)[:, None]
        at_zero = (self.gradient + pull) * intercept + self.error * self.gradient**2
        constant = self.value + (kept @ at_zero + np.log(kept).sum()) / 2
        return Factor(scaled.T @ scaled, (kept * pull) @ slopes, float(constant))

    def theta(
        self, w: Float[np.ndarray, "*draws k"], noise: Float[np.ndarray, "*draws weights"] | float
    ) -> Float[np.ndarray, "*draws weights"]:
        """Its distribution given w and the demonstrations, as a function of standard normals."""
        kept = self.shrinkage
        mean = kept * (w @ self.slopes.T + self.intercept + self.error * self.gradient)
        return self.centre + (mean + np.sqrt(self.error * kept) * noise) @ self.directions.T

    def theta_root(self, root: Float[np.ndarray, "k rank"]) -> Float[np.ndarray, "weights _"]:
        """A root of theta's covariance, given one of w's."""
        kept = self.shrinkage
        through_w = self.directions @ (kept[:, None] * self.slopes @ root)
        return np.hstack([through_w, self.directions * np.sqrt(self.error * kept)])
