"""An update of the reward on where the expert goes and the apprentice does not.

A fit's likelihood reads the expert's action in each state, and not which states it reaches. Here
the log odds that a step is the expert's, and not the apprentice's, are c + r(s, a) + delta(s), as
under maximum entropy. The fit gives r, and delta is a Gaussian process. Its posterior is that of
logistic regression, by Laplace's method on its values at a few centres.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy import linalg, special

from qvirl import RBFKernel

Values = Float[np.ndarray, " n"]
States = Float[np.ndarray, "n obs"]

JITTER = 1e-6
NEWTON_STEPS, TOLERANCE = 30, 1e-4
OWN_CENTRES = 200
# The apprentice's steps together count as this many times the expert's.
OWN_WEIGHT = 3.0
INTERCEPT_SD = 10.0


@dataclass(frozen=True)
class Contrast:
    """The posterior of delta."""

    kernel: RBFKernel
    centres: States
    coefficients: Float[np.ndarray, " centres"]
    explained: Float[np.ndarray, "centres rank"]

    @classmethod
    def fit(cls, kernel: RBFKernel, expert: States, own: States, rewards: Values) -> Self:
        """`rewards` are those of the expert's steps, and then of the apprentice's own."""
        centres, counts = np.vstack([expert, own[:OWN_CENTRES]]), [len(expert), len(own)]
        identity = np.eye(len(centres))
        gram = kernel(centres, centres) + JITTER * kernel.scale**2 * identity
        whitener = linalg.solve_triangular(linalg.cholesky(gram), identity)
        features = kernel(np.vstack([expert, own]), centres) @ whitener
        mean, precision = logistic_posterior(
            np.column_stack([features, np.full(len(features), INTERCEPT_SD)]),
            rewards - rewards.mean(),
            labels=np.repeat([1, 0], counts),
            importance=np.repeat([1, OWN_WEIGHT * len(expert) / len(own)], counts),
        )
        left, axes = np.linalg.eigh(np.linalg.inv(precision)[:-1, :-1])
        narrowed = left < 0.99
        explained = whitener @ axes[:, narrowed] * np.sqrt(1 - left[narrowed])
        return cls(kernel, centres, whitener @ mean[:-1], explained)

    def __call__(self, states: States) -> tuple[Values, Values]:
        """The mean and the variance."""
        cross = self.kernel(states, self.centres)
        variance = self.kernel.scale**2 - ((cross @ self.explained) ** 2).sum(1)
        return cross @ self.coefficients, variance.clip(0)


def logistic_posterior(
    design: Float[np.ndarray, "n weights"], offsets: Values, labels: Values, importance: Values
) -> tuple[Float[np.ndarray, " weights"], Float[np.ndarray, "weights weights"]]:
    """The mode and the precision there, for weights with a standard normal prior."""

    def log_density(weights: np.ndarray) -> float:
        fit = special.log_expit((2 * labels - 1) * (offsets + design @ weights))
        return importance @ fit - weights @ weights / 2

    weights = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = special.expit(offsets + design @ weights)
        scaled = design * np.sqrt(importance * chances * (1 - chances))[:, None]
        precision = scaled.T @ scaled + np.eye(len(weights))
        gradient = design.T @ (importance * (labels - chances)) - weights
        step = linalg.solve(precision, gradient, assume_a="pos")
        if step @ gradient < TOLERANCE:
            break
        while log_density(weights + step) < log_density(weights):
            step /= 2
        weights = weights + step
    return weights, precision
