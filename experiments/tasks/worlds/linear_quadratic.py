"""Worlds with a known quadratic cost and an unknown linear reward, whose posterior is Gaussian."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.linalg import solve_discrete_are

from experiments.tasks.worlds.world import (
    BETA,
    GAMMA,
    PRIOR_MEAN,
    PRIOR_SCALE,
    Dynamics,
    ExactPosterior,
    Plane,
    World,
    draw_test_points,
)
from qvirl import GPPrior, LinearKernel

SEPARATE = Dynamics(np.diag([0.8, 0.6]), np.diag([0.4, 0.5]))
COUPLED = Dynamics(np.array([[0.8, 0.2], [-0.1, 0.6]]), np.array([[0.9, 0.7], [0.1, 0.8]]))


@dataclass(frozen=True)
class Regulator:
    """For r = mean + theta . [s, a], the best action is `feedback @ s + response @ theta`."""

    curvature: Float[np.ndarray, "2 2"]
    feedback: Float[np.ndarray, "2 2"]
    response: Float[np.ndarray, "2 4"]

    def best_action(self, states: Plane, theta: Float[np.ndarray, " 4"]) -> Plane:
        return states @ self.feedback.T + self.response @ theta


def solve_regulator(dynamics: Dynamics) -> Regulator:
    """V(s) = -s' X s / 2 + v' s + constant, with X from the discounted Riccati equation."""
    A, B, identity = dynamics.A, dynamics.B, np.eye(2)
    state_cost, action_cost = PRIOR_MEAN.state_cost * identity, PRIOR_MEAN.action_cost * identity
    X = solve_discrete_are(GAMMA**0.5 * A, GAMMA**0.5 * B, state_cost, action_cost)
    curvature = action_cost + GAMMA * B.T @ X @ B
    feedback = -np.linalg.solve(curvature, GAMMA * B.T @ X @ A)
    v_by_theta = np.linalg.solve(
        identity - GAMMA * (A + B @ feedback).T, np.hstack([identity, feedback.T])
    )
    action_slope = np.hstack([0 * identity, identity]) + GAMMA * B.T @ v_by_theta
    return Regulator(curvature, feedback, np.linalg.solve(curvature, action_slope))


def lq_world(seed: int, episodes: int) -> World:
    """Odd seeds couple the two action dimensions, so that P is not diagonal."""
    rng = np.random.default_rng(seed)
    dynamics = COUPLED if seed % 2 else SEPARATE
    regulator = solve_regulator(dynamics)
    theta = rng.normal(0, PRIOR_SCALE, 4)
    aux, (observations, actions) = dynamics.explore(rng), draw_test_points(rng)
    noise_precision = BETA * regulator.curvature

    def expert(states: Plane) -> Plane:
        noise = rng.multivariate_normal(
            [0, 0], np.linalg.inv(noise_precision), len(states), method="cholesky"
        )
        return regulator.best_action(states, theta) + noise

    demos = dynamics.demonstrate(expert, episodes, rng)

    # Each demonstration observes `response @ theta` with Gaussian noise.
    offsets = demos.actions - demos.observations @ regulator.feedback.T
    weighted = regulator.response.T @ noise_precision
    covariance = np.linalg.inv(
        np.eye(4) / PRIOR_SCALE**2 + len(demos) * weighted @ regulator.response
    )
    mean = covariance @ weighted @ offsets.sum(0)
    z, known = np.hstack([observations, actions]), PRIOR_MEAN(observations, actions)
    action_variance = np.diag(regulator.response @ covariance @ regulator.response.T)
    return World(
        prior=GPPrior(PRIOR_MEAN, LinearKernel(PRIOR_SCALE)),
        demos=demos,
        aux=aux,
        test_steps=dynamics.take(observations, actions),
        true_reward=known + z @ theta,
        true_best_action=regulator.best_action(observations, theta),
        exact=ExactPosterior(
            reward_mean=known + z @ mean,
            reward_sd=np.sqrt(((z @ covariance) * z).sum(1)),
            best_action_mean=regulator.best_action(observations, mean),
            best_action_sd=np.tile(np.sqrt(action_variance), (len(z), 1)),
        ),
    )
