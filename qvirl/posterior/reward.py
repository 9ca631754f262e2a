"""The reward posterior: the prior, updated only along directions that Q's weights express."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy import linalg

from qvirl.posterior.distributions import Prediction
from qvirl.posterior.weights import SampledWeights, WeightPosterior
from qvirl.q.build import Model
from qvirl.q.density import PriorLinearisation
from qvirl.reward.priors import Function, GPPrior, Points
from qvirl.storage import storable
from qvirl.support.errors import InputError
from qvirl.support.randomness import correlated_noise, resample

BLOCK = 4096


@storable("reward_process")
@dataclass(frozen=True, eq=False)
class RewardProcess:
    """GP(m + k_X' coefficients, k - k_X' F F' k_X), with k_X = k(inputs, .), F = explained.

    From Markov chains it is a mixture of such processes, one for each draw, whose mean is moved by
    k_X' F times that draw's `deviations`.
    """

    prior: GPPrior
    observation_dim: int
    inputs: Float[np.ndarray, "m z"]
    coefficients: Float[np.ndarray, " m"]
    explained: Float[np.ndarray, "m rank"]
    deviations: Float[np.ndarray, "chains draws rank"] | None = None

    @classmethod
    def from_weights(
        cls, model: Model, weights: WeightPosterior, linearised: PriorLinearisation
    ) -> Self:
        """Carry the change from the weights' prior to their posterior over to the reward."""
        problem, weight_prior = model.problem, model.density.prior
        jacobian, precision = linearised
        root = linalg.cholesky(precision, lower=True)

        # In the coordinates root' w, the linearised prior is a standard normal.
        rewards_by_weights = np.asarray(weight_prior.whitener, np.float64).T @ jacobian
        directions = linalg.solve_triangular(root, rewards_by_weights.T, lower=True).T
        directions /= problem.reward_unit
        distribution, known = weights.distribution, (problem.prior, problem.demos.observation_dim)

        def coordinates(w: Float[np.ndarray, "*draws weights"]) -> Float[np.ndarray, "..."]:
            """root' (w - prior mean), read from u so that it holds where u is not linear in w."""
            offset = w - np.asarray(weight_prior.weight_mean)
            pull = weights.whitened_rewards @ jacobian
            pull += np.asarray(weight_prior.weight_precision) * offset
            solved = linalg.solve_triangular(root, pull.reshape(-1, len(root)).T, lower=True)
            return solved.T.reshape(pull.shape)

        if isinstance(distribution, SampledWeights):
            drawn = coordinates(distribution.draws)
            mean = drawn.mean(axis=(0, 1))
            deviations = (drawn - mean).astype(np.float32)
            return cls(*known, problem.inputs, directions @ mean, directions, deviations)
        spread = root.T @ distribution.scale
        variances, axes = np.linalg.eigh(spread @ spread.T)
        narrowed = variances < 1 - 1e-6
        explained = directions @ (axes[:, narrowed] * np.sqrt(1 - variances[narrowed]))
        return cls(*known, problem.inputs, directions @ coordinates(distribution.mean), explained)

    def __call__(self, z: Points) -> Prediction:
        means, reductions = [], []
        for block in np.array_split(z, len(z) // BLOCK + 1):
            cross = self.prior.covariance(block, self.inputs)
            explained = cross @ self.explained
            means.append(cross @ self.coefficients)
            reductions.append((explained**2).sum(1))
            if self.deviations is not None:
                reductions[-1] -= ((self.deviations @ explained.T) ** 2).mean(axis=(0, 1))
        mean = self.prior.mean_at(z, self.observation_dim) + np.concatenate(means)
        variance = (self.prior.variance_at(z) - np.concatenate(reductions)).clip(0)

        def sample(rng: np.random.Generator, count: int) -> Float[np.ndarray, "count n"]:
            explained = self.prior.covariance(z, self.inputs) @ self.explained
            left = self.prior.covariance(z, z) - explained @ explained.T
            return mean + correlated_noise(left, rng, count) + self._moves(rng, count) @ explained.T

        return Prediction(mean, variance, sample)

    def mean(self, z: Points) -> Float[np.ndarray, " n"]:
        """Several times quicker than the whole prediction."""
        update = self.prior.covariance(z, self.inputs) @ self.coefficients
        return self.prior.mean_at(z, self.observation_dim) + update

    def chains(self, z: Points) -> Float[np.ndarray, "chains draws n"]:
        """The mean reward given each draw of the weights."""
        if self.deviations is None:
            raise InputError("this posterior is variational, so it has no chains")
        cross = self.prior.covariance(z, self.inputs)
        mean = self.prior.mean_at(z, self.observation_dim) + cross @ self.coefficients
        return mean + self.deviations @ (cross @ self.explained).T

    def _moves(self, rng: np.random.Generator, count: int) -> Float[np.ndarray, "count rank"]:
        if self.deviations is None:
            return np.zeros((count, self.explained.shape[1]))
        return resample(self.deviations, rng, count)

    def draw(self, rng: np.random.Generator) -> Function:
        """A whole function: a draw from the prior, corrected by Matheron's rule."""
        if not hasattr(self.prior.kernel, "draw"):
            raise InputError(
                "drawing a whole function needs a built-in kernel, or one with a method "
                "draw(rng, dim). For joint draws at given points use reward(obs, act).sample(key)"
            )
        prior_draw = self.prior.kernel.draw(rng, self.inputs.shape[1])
        gram = self.explained.T @ self.prior.covariance(self.inputs, self.inputs) @ self.explained
        noise = correlated_noise(np.eye(len(gram)) - gram, rng, 1)[0]
        observed = self.explained.T @ prior_draw(self.inputs) + noise
        coefficients = self.coefficients + self.explained @ (self._moves(rng, 1)[0] - observed)

        def reward(z: Points) -> Float[np.ndarray, " n"]:
            update = self.prior.covariance(z, self.inputs) @ coefficients
            return self.prior.mean_at(z, self.observation_dim) + prior_draw(z) + update

        return reward
