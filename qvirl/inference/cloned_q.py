"""Q where the Bellman error is unbounded, so that the expert's actions say nothing of the reward.

Its advantages are then the clone's, with Laplace's approximation over the last layer. Its values
follow from the reward, by a Bellman solve along the demonstrations.
"""

from dataclasses import dataclass
from typing import Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy import linalg

from qvirl.cloning.clone import Clone
from qvirl.cloning.features import Regressor
from qvirl.cloning.mixture import MixtureClone
from qvirl.data.forms import Form
from qvirl.inference.problem import Problem
from qvirl.posterior.weights import GaussianWeights, WeightDistribution
from qvirl.q.bellman import Lstd, Solution
from qvirl.q.landmarks import Landmarks
from qvirl.q.likelihood import Likelihood
from qvirl.q.linear_q import QBasis
from qvirl.q.q_network import AnyQNetwork, DiscreteQNetwork, MixtureQNetwork, QNetwork
from qvirl.reward.basis import RewardBasis

LANDMARKS = 64
MOST_STEPS = 4000
# Assumed of the expert's actions, in model units, when there are too few to hold any out.
UNVALIDATED_VARIANCE = 0.1
# The landmarks' weight decay. Without it they would swing wide between an exact expert's states.
LANDMARK_DECAY = 0.015
CURVATURE_PRECISION, VAGUE_PRECISION, VALUE_RIDGE = 16.0, 0.01, 0.01
# In the reward's spread: an action entry that is off by a quarter of its range then costs one.
CONVENTIONAL_CURVATURE = 8.0


@dataclass(frozen=True)
class ClonedQ:
    """`root` is that of the covariance of every weight but the values'."""

    basis: QBasis
    beta: float
    values: Solution
    root: Float[np.ndarray, "others others"]

    @classmethod
    def of(cls, problem: Problem, rewards: RewardBasis) -> Self:
        network, variance, misfit = cloned_network(problem)
        states = problem.units.model_observations(problem.sample.observations[:1000])
        count = min(LANDMARKS, problem.features.landmarks)
        basis = QBasis(network, Landmarks.spread_over(states, count))
        rows = np.random.default_rng(0).permutation(len(problem.demos))[:MOST_STEPS]
        shown, steps = problem.demos[rows], problem.units.to_model(problem.demos[rows])
        q, next_q = basis.at(steps.observations), basis.at(steps.next_observations)

        size = q.value_features.shape[1]
        future = steps.discounts(problem.gamma)[:, None] * next_q.value_features
        system = Lstd(q.value_features.astype(float), np.full(size, VALUE_RIDGE))
        values = system.solve(future, np.zeros(len(rows)), rewards.at(shown.inputs))

        decays = np.array([getattr(problem.clone, "decay", 0), 0, LANDMARK_DECAY]) / variance
        prior = basis.spread(*decays) + VAGUE_PRECISION
        prior[len(prior) - q.curvature_count :] = CURVATURE_PRECISION
        information = Likelihood(q, steps.actions, misfit).expand(0 * prior[None]).information
        precision = np.diag(prior) + information * len(problem.demos) / max(len(rows), 1)
        root = linalg.lapack.dtrtri(linalg.cholesky(precision[size:, size:]))[0]
        return cls(
            basis, problem.beta or conventional_beta(problem, variance, rewards), values, root
        )

    def weights(self, rewards: WeightDistribution) -> GaussianWeights:
        """Q's, given the reward's."""
        mean, values = self.beta * np.append(rewards.mean, 1), self.values
        error = np.sqrt(max(mean @ values.residuals @ mean, 0)) * values.root
        spread = np.hstack([self.beta * values.responses[:, :-1] @ rewards.scale, error])
        scale = linalg.block_diag(np.transpose(np.linalg.qr(spread.T, mode="r")), self.root)
        theta = np.pad(values.responses @ mean, (0, len(self.root)))
        return GaussianWeights(theta, scale.astype(np.float32))


def cloned_network(problem: Problem) -> tuple[AnyQNetwork, float, Float[np.ndarray, " act"]]:
    """The clone as a Q-function of value zero, and the variances of its error and its misfit."""
    clone, demos = problem.clone, problem.demos
    variance, misfit = np.full(demos.action_dim, UNVALIDATED_VARIANCE), np.zeros(demos.action_dim)
    if isinstance(clone, Clone):
        variance, misfit = clone.errors.noise, clone.errors.typical_misfit
        variance = variance + misfit
    elif isinstance(clone, MixtureClone):
        variance, misfit = clone.variance, clone.misfit
    untrained = problem.features.init(problem.key(0), demos.observation_dim, demos.action_dim)
    policy = untrained if clone is None else clone.policy
    network = as_q_network(policy, variance, problem.form, problem.components)
    return network, typical_variance(variance, problem.form), misfit.astype(np.float32)


def typical_variance(variance: Float[np.ndarray, " act"], form: Form) -> float:
    """The geometric mean over the action's entries. A softmax has no such scale, so it gets 1."""
    return 1.0 if form is Form.DISCRETE else float(np.exp(np.log(variance).mean()))


def as_q_network(
    policy: Regressor, variance: Float[np.ndarray, " act"], form: Form, components: int = 1
) -> AnyQNetwork:
    """The Q-function of value zero whose Boltzmann policy this is, at a beta of 1."""
    value = policy.with_last_layer(jnp.zeros((len(policy.last_layer) + 1, 1), np.float32))
    if form is Form.DISCRETE:
        return DiscreteQNetwork.init(policy, value, 1.0)
    single = QNetwork.init(policy, value, 1 / variance, form)
    return single if components == 1 else MixtureQNetwork.around(single, 1.0, components)


def conventional_beta(problem: Problem, variance: float, rewards: RewardBasis) -> float:
    """The demonstrations fix only beta Q, so this gives Q a size that suits the prior's rewards."""
    curvature = 1.0 if problem.form is Form.DISCRETE else CONVENTIONAL_CURVATURE
    return 1 / (variance * curvature * rewards.spread)
