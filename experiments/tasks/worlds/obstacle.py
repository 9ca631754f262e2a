"""A point mass that steers to a goal past an obstacle. Its reward has four known features."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy import special
from scipy.interpolate import CubicSpline

from experiments.tasks.worlds.grids import grid_of
from experiments.tasks.worlds.world import ExactWeights, Plane, World
from qvirl import FeaturePrior, Transitions
from qvirl.storage import storable

BETA, GAMMA, GAIN, WALL, BUMP_WIDTH = 20.0, 0.95, 0.2, 2.0, 0.4
NAMES = "goal", "obstacle", "idle bump", "effort"
PRIOR_SD = 2.0
EPISODE_LENGTH, AUXILIARY_STEPS = 20, 3000
STATE_GRID, PLANNED_ACTIONS = np.linspace(-WALL, WALL, 33), np.linspace(-1, 1, 21)
# The middles of the cells over which the Boltzmann policy is summed.
CELLS = (np.arange(30) + 0.5) / 15 - 1
SPLINE = CubicSpline(STATE_GRID, np.eye(len(STATE_GRID)))

Weights = Float[np.ndarray, " 4"]
Values = Float[np.ndarray, "grid grid"]


@storable("obstacle_features")
@dataclass(frozen=True, eq=False)
class ObstacleFeatures:
    goal: Float[np.ndarray, " 2"]
    bumps: Float[np.ndarray, "2 2"]

    def __call__(self, states: Plane, actions: Plane) -> Float[np.ndarray, "n 4"]:
        bumps = np.exp(-((states[:, None] - self.bumps) ** 2).sum(2) / (2 * BUMP_WIDTH**2))
        return -np.column_stack(
            [((states - self.goal) ** 2).sum(1) / 2, bumps, (actions**2).sum(1)]
        )


def step(states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    return np.clip(states + GAIN * actions, -WALL, WALL)


def optimal_values(features: ObstacleFeatures, weights: Weights, start: Values | None) -> Values:
    """By value iteration, on a grid between whose points V is a cubic spline."""
    states, size = grid_of(STATE_GRID, STATE_GRID), len(STATE_GRID)
    rewards = (features(states, 0 * states) @ weights).reshape(size, size)
    moves = SPLINE(step(STATE_GRID, PLANNED_ACTIONS[:, None])).reshape(-1, size)
    costs, values = weights[3] * PLANNED_ACTIONS**2, 0 * rewards if start is None else start
    for _ in range(60):
        future = (moves @ (GAMMA * values) @ moves.T).reshape(len(costs), size, len(costs), size)
        best = ((future - costs[:, None, None, None]).max(0) - costs[:, None]).max(1)
        # A constant changes no policy, and would be the slowest part to converge.
        values = rewards + best - (rewards + best).max()
    return values


def advantages(values: Values, effort: float, states: Plane) -> Float[np.ndarray, "n cells"]:
    """Q at each of `grid_of(CELLS, CELLS)`, less a function of the state."""
    first, second = SPLINE(step(states.T[..., None], CELLS))
    future = GAMMA * first @ values @ second.mT
    return (future - effort * (CELLS**2 + CELLS[:, None] ** 2)).reshape(len(states), -1)


def obstacle_world(seed: int, episodes: int) -> World:
    rng, actions = np.random.default_rng(seed), grid_of(CELLS, CELLS)
    goal, angle = rng.uniform(-0.5, 0.5, 2), rng.uniform(0, 2 * np.pi)
    angles = angle + np.array([0, rng.uniform(2, 4)])
    features = ObstacleFeatures(
        goal, goal + 0.8 * np.column_stack([np.cos(angles), np.sin(angles)])
    )
    weights = np.array([rng.uniform(0.7, 1.3), rng.uniform(1.5, 2.5), 0, rng.uniform(0.4, 1)])
    values = optimal_values(features, weights, None)

    states, cells = [rng.uniform(-WALL, WALL, (episodes, 2))], []
    for _ in range(EPISODE_LENGTH):
        logits = BETA * advantages(values, weights[3], states[-1])
        cells.append((logits + rng.gumbel(size=logits.shape)).argmax(1))
        states.append(step(states[-1], actions[cells[-1]]))
    shown, chosen = np.concatenate(np.stack(states[:-1], 1)), np.stack(cells, 1).ravel()

    def take(states: Plane, actions: Plane) -> Transitions:
        return Transitions(states, actions, step(states, actions))

    def anywhere(count: int) -> Transitions:
        return take(rng.uniform(-WALL, WALL, (count, 2)), rng.uniform(-1, 1, (count, 2)))

    aux, test = anywhere(AUXILIARY_STEPS), anywhere(400)
    return World(
        prior=FeaturePrior(features, NAMES, sd=PRIOR_SD),
        demos=take(shown, actions[chosen]),
        aux=aux,
        test_steps=test,
        true_reward=features(test.observations, test.actions) @ weights,
        true_best_action=actions[advantages(values, weights[3], test.observations).argmax(1)],
        beta=BETA,
        gamma=GAMMA,
        action_bounds=(-1, 1),
        weights=ExactWeights(weights, *_laplace(features, weights, values, shown, chosen)),
    )


def _laplace(
    features: ObstacleFeatures, weights: Weights, values: Values, states: Plane, chosen: np.ndarray
) -> tuple[Weights, Weights]:
    """The posterior's mode and sds, by Fisher scoring through the planner."""

    def logits(w: Weights) -> Float[np.ndarray, "n cells"]:
        return BETA * advantages(optimal_values(features, w, values), w[3], states)

    for _ in range(2):
        here = logits(weights)
        slopes = np.stack([(logits(weights + 0.02 * unit) - here) / 0.02 for unit in np.eye(4)], 2)
        policy = special.softmax(here, axis=1)[..., None]
        slopes -= (policy * slopes).sum(1, keepdims=True)
        scaled = (np.sqrt(policy) * slopes).reshape(-1, 4)
        covariance = np.linalg.inv(scaled.T @ scaled + np.eye(4) / PRIOR_SD**2)
        gradient = slopes[np.arange(len(states)), chosen].sum(0) - weights / PRIOR_SD**2
        weights = weights + covariance @ gradient
    return weights, np.sqrt(np.diag(covariance))
