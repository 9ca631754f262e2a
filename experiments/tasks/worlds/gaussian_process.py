"""Worlds whose reward is drawn from an RBF prior and solved by value iteration on a grid."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.interpolate import CubicSpline
from scipy.special import roots_hermitenorm, softmax

from experiments.tasks.worlds.grids import grid_of
from experiments.tasks.worlds.world import (
    BETA,
    GAMMA,
    PRIOR_MEAN,
    PRIOR_SCALE,
    Dynamics,
    Plane,
    World,
    draw_test_points,
)
from qvirl import GPPrior, RBFKernel

DECAY, GAIN = 0.8, 0.4
LENGTHS = np.array([1.0, 1.0, 3.0, 3.0])
STATE_GRID = np.linspace(-4, 4, 33)
ACTION_GRID = np.linspace(-2, 2, 41)
FINE_ACTION_GRID = np.linspace(-2, 2, 161)
BASIS_GRID = np.linspace(-4, 4, 33)


class GridSolution:
    """A reward drawn from the prior, and its optimal Q.

    The kernel and the dynamics both factorise over coordinates, so everything on a grid is a few
    small contractions. Between grid states, V is a cubic spline.
    """

    def __init__(self, rng: np.random.Generator, noise: float = 0.0) -> None:
        self._noise = noise
        self._factors = [_kernel_factor(length) for length in LENGTHS]
        shape = [factor.shape[1] for factor in self._factors]
        self._coefficients = PRIOR_SCALE * rng.standard_normal(shape)
        self._spline = CubicSpline(STATE_GRID, np.eye(len(STATE_GRID)))

        rewards = self._reward_grid(STATE_GRID, STATE_GRID, ACTION_GRID)
        successors = self._successor_weights(STATE_GRID, ACTION_GRID).reshape(-1, len(STATE_GRID))
        rewards = rewards.transpose(0, 2, 1, 3).copy()
        self.values = np.zeros((len(STATE_GRID), len(STATE_GRID)))
        for _ in range(60):
            future = (successors @ (GAMMA * self.values) @ successors.T).reshape(rewards.shape)
            self.values = (rewards + future).max(axis=1).max(axis=2)

    def reward(self, states: Plane, actions: Plane) -> Float[np.ndarray, " n"]:
        bases = [self._basis(k, x) for k, x in enumerate(np.hstack([states, actions]).T)]
        draw = np.einsum("ijkl,ni,nj,nk,nl->n", self._coefficients, *bases, optimize=True)
        return PRIOR_MEAN(states, actions) + draw

    def q_values(self, state: Float[np.ndarray, " 2"]) -> Float[np.ndarray, " fine*fine"]:
        """Q at each of `fine_actions()`."""
        first, second = self._successor_weights(state, FINE_ACTION_GRID)
        rewards = self._reward_grid(state[:1], state[1:], FINE_ACTION_GRID)[0, 0]
        return (rewards + GAMMA * first @ self.values @ second.T).ravel()

    def _basis(self, coordinate: int, x: Float[np.ndarray, " n"]) -> Float[np.ndarray, "n rank"]:
        return _rbf(x, LENGTHS[coordinate]) @ self._factors[coordinate]

    def _reward_grid(
        self, first: np.ndarray, second: np.ndarray, actions: np.ndarray
    ) -> Float[np.ndarray, "first second actions actions"]:
        axes = first, second, actions, actions
        rewards = self._coefficients
        for coordinate, axis in enumerate(axes):
            rewards = np.tensordot(rewards, self._basis(coordinate, axis), (0, 1))
        s1, s2, a1, a2 = np.ix_(*axes)
        costs = PRIOR_MEAN.state_cost * (s1**2 + s2**2) + PRIOR_MEAN.action_cost * (a1**2 + a2**2)
        return rewards - costs / 2

    def _successor_weights(
        self, states: np.ndarray, actions: np.ndarray
    ) -> Float[np.ndarray, "states actions grid"]:
        """Averaged over the noise in the dynamics, by quadrature."""
        nodes, weights = roots_hermitenorm(7 if self._noise else 1)
        means = DECAY * states[:, None] + GAIN * actions
        places = means[..., None] + self._noise * nodes
        return (weights / weights.sum()) @ self._spline(places.clip(*STATE_GRID[[0, -1]]))


def fine_actions() -> Plane:
    return grid_of(FINE_ACTION_GRID, FINE_ACTION_GRID)


def gp_world(seed: int, episodes: int, noise: float = 0.0) -> World:
    """`noise` is the sd of each coordinate of a successor."""
    rng = np.random.default_rng(seed)
    solution, actions = GridSolution(rng, noise), fine_actions()
    dynamics = Dynamics(DECAY * np.eye(2), GAIN * np.eye(2))
    if noise:
        dynamics = replace(dynamics, disturb=lambda states: rng.normal(states, noise))
    aux, (observations, test_actions) = dynamics.explore(rng), draw_test_points(rng)

    def expert(states: Plane) -> Plane:
        return np.array(
            [rng.choice(actions, p=softmax(BETA * solution.q_values(s))) for s in states]
        )

    return World(
        prior=GPPrior(PRIOR_MEAN, RBFKernel(PRIOR_SCALE, LENGTHS)),
        demos=dynamics.demonstrate(expert, episodes, rng),
        aux=aux,
        test_steps=dynamics.take(observations, test_actions),
        true_reward=solution.reward(observations, test_actions),
        true_best_action=actions[[solution.q_values(state).argmax() for state in observations]],
    )


def _rbf(x: Float[np.ndarray, " n"], length: float) -> Float[np.ndarray, "n basis"]:
    return np.exp(-(((x[:, None] - BASIS_GRID) / length) ** 2) / 2)


def _kernel_factor(length: float) -> Float[np.ndarray, "basis rank"]:
    """F such that the rows of _rbf(x) @ F have the one-dimensional kernel as inner products."""
    eigenvalues, vectors = np.linalg.eigh(_rbf(BASIS_GRID, length))
    kept = eigenvalues > 1e-8
    # LAPACK builds disagree on signs, and a seed must give one world everywhere.
    return (vectors * np.sign(vectors[0]))[:, kept] / np.sqrt(eigenvalues[kept])
