"""What all the worlds share: linear dynamics in the plane, and how their data are gathered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from qvirl import FeaturePrior, GPPrior, QuadraticMean, Transitions
from qvirl.data.discrete_actions import with_one_hot_actions
from qvirl.posterior.distributions import Prediction
from qvirl.support.randomness import correlated_noise

Plane = Float[np.ndarray, "n 2"]

BETA = 10.0
GAMMA = 0.9
PRIOR_MEAN = QuadraticMean(state_cost=0.5, action_cost=1.5)
PRIOR_SCALE = 0.5
EPISODE_LENGTH = 5
# The number of auxiliary steps, and of test points.
POINTS = 400


@dataclass(frozen=True)
class ExactPosterior:
    reward_mean: Float[np.ndarray, " n"]
    reward_sd: Float[np.ndarray, " n"]
    best_action_mean: Plane
    best_action_sd: Plane


@dataclass(frozen=True)
class ExactWeights:
    """The true weights of known features, and their posterior's means and sds."""

    true: Float[np.ndarray, " k"]
    mean: Float[np.ndarray, " k"]
    sd: Float[np.ndarray, " k"]


@dataclass(frozen=True)
class World:
    """Data to fit, and the truth at the test points. A Gaussian process's reward is a draw."""

    prior: GPPrior | FeaturePrior
    demos: Transitions
    aux: Transitions
    test_steps: Transitions
    true_reward: Float[np.ndarray, " n"]
    true_best_action: Plane | Int[np.ndarray, " n"]
    exact: ExactPosterior | None = None
    beta: float = BETA
    gamma: float = GAMMA
    action_count: int | None = None
    action_bounds: tuple[float, float] | None = None
    weights: ExactWeights | None = None

    @property
    def known(self) -> dict[str, Any]:
        """What a fit is told."""
        names = "prior", "beta", "gamma", "action_count", "action_bounds"
        return {name: getattr(self, name) for name in names}

    def prior_reward(self) -> Prediction:
        """At the test points."""
        steps, count = self.test_steps, self.action_count
        z = (steps if count is None else with_one_hot_actions(steps, count)).inputs
        if isinstance(self.prior, FeaturePrior):
            prior = self.prior.sized_for(z, steps.observation_dim)
            features = prior.features_at(z, steps.observation_dim)
            mean, covariance = features @ prior.mean, features * prior.sd**2 @ features.T
        else:
            mean = self.prior.mean_at(z, steps.observation_dim)
            covariance = self.prior.covariance(z, z)
        return Prediction(
            mean, np.diag(covariance), lambda rng, n: mean + correlated_noise(covariance, rng, n)
        )


@dataclass(frozen=True)
class Dynamics:
    """s' = A s + B a, plus noise from `disturb` if it is given."""

    A: Float[np.ndarray, "2 2"]
    B: Float[np.ndarray, "2 act"]
    disturb: Callable[[Plane], Plane] = lambda states: states

    def step(self, states: Plane, actions: Plane) -> Plane:
        return self.disturb(states @ self.A.T + actions @ self.B.T)

    def take(self, states: Plane, actions: Plane) -> Transitions:
        return Transitions(states, actions, self.step(states, actions))

    def demonstrate(
        self, expert: Callable[[Plane], Plane], episodes: int, rng: np.random.Generator
    ) -> Transitions:
        """Episodes start in the left half-plane, so that much of the space goes unseen."""
        if episodes == 0:
            return self.take(np.empty((0, 2)), np.empty((0, self.B.shape[1])))
        states = [rng.uniform([-2, -2], [0, 2], (episodes, 2))]
        actions = []
        for _ in range(EPISODE_LENGTH):
            actions.append(expert(states[-1]))
            states.append(self.step(states[-1], actions[-1]))
        columns = states[:-1], actions, states[1:]
        return Transitions(*(np.concatenate(np.stack(column, axis=1)) for column in columns))

    def explore(self, rng: np.random.Generator) -> Transitions:
        return self.take(rng.uniform(-2.2, 2.2, (POINTS, 2)), rng.normal(0, 0.7, (POINTS, 2)))


def draw_test_points(rng: np.random.Generator) -> tuple[Plane, Plane]:
    return rng.uniform(-2, 2, (POINTS, 2)), rng.normal(0, 0.5, (POINTS, 2))
