"""A walk to a junction with a goal on either hand, seen only before the junction.

The one action moves the walker along the corridor, and from the junction on, sideways. The reward
is each goal's worth times a bump, less the cost of effort. The walker's haste shows that one goal
is worth much, and not which. So the demonstrated Q has one peak, and the posterior has two.
"""

import functools
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy import special

from experiments.tasks.worlds.grids import grid_of
from qvirl import GPPrior, InputError, QuadraticMean, Transitions
from qvirl.storage import storable
from qvirl.support.errors import require_count

Worths = Float[np.ndarray, "*n 2"]

BETA, GAMMA, EFFORT_COST = 10.0, 0.9, 4.0
GOALS, GOAL_WIDTH = np.array([(0, -0.6), (0, 0.6)]), 0.3
# Positions and actions lie on grids, such that every action leads to a grid point.
CELL, REACH, CORRIDOR, ARM = 0.015, 10, 50, 66
LEVELS = np.linspace(-1, 1, 2 * REACH + 1)
POSITIONS = CELL * np.array(
    [(x, 0) for x in range(-CORRIDOR, 0)] + [(0, y) for y in range(-ARM, ARM + 1)]
)
WORTHS = np.linspace(-4, 4, 65)
TRUE_WORTH = 2.5
STARTS, DEMONSTRATED_STEPS = 20, 2
MOST_EPISODES = 40
SWEEPS = 80


def bumps(positions: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n goals"]:
    return np.exp(-((positions[:, None] - GOALS) ** 2).sum(2) / (2 * GOAL_WIDTH**2))


@storable("goal_kernel")
@dataclass(frozen=True)
class GoalKernel:
    """That of standard normal worths."""

    def __call__(self, z1: Float[np.ndarray, "n 3"], z2: Float[np.ndarray, "m 3"]) -> np.ndarray:
        return bumps(z1[:, :2]) @ bumps(z2[:, :2]).T


PRIOR = GPPrior(QuadraticMean(action_cost=EFFORT_COST), GoalKernel())


@dataclass(frozen=True)
class TwoGoals:
    """`exact` is the posterior's mass at each point of `grid()`."""

    demos: Transitions
    aux: Transitions
    exact: Float[np.ndarray, " points"]


def two_goal_world(seed: int, episodes: int) -> TwoGoals:
    """Even seeds walk to the first goal, and odd ones to the second."""
    require_count(episodes=episodes)
    if episodes > MOST_EPISODES:
        raise InputError(f"the grid of worths is too coarse for over {MOST_EPISODES} episodes")
    rng = np.random.default_rng(seed)
    (values,) = optimal_values(TRUE_WORTH * np.eye(2)[[seed % 2]])
    cells, steps = rng.integers(STARTS, size=episodes), []
    for _ in range(DEMONSTRATED_STEPS):
        logits = _log_policy(values, cells)
        levels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
        steps.append((cells, levels))
        cells = _successors()[cells, levels]
    cells, levels = (np.stack(column, axis=1).ravel() for column in zip(*steps, strict=True))
    log_likelihoods = _log_policy(_values_on_grid(), cells)[:, np.arange(len(cells)), levels].sum(1)
    exact = special.softmax(log_likelihoods - (grid() ** 2).sum(1) / 2)
    anywhere = rng.integers(len(POSITIONS), size=600), rng.integers(len(LEVELS), size=600)
    return TwoGoals(_transitions(cells, levels), _transitions(*anywhere), exact)


def grid() -> Worths:
    return grid_of(WORTHS, WORTHS)


def optimal_values(worths: Worths) -> Float[np.ndarray, "n positions"]:
    rewards = (bumps(POSITIONS) @ worths.T).astype(np.float32)
    values, costs = rewards.clip(0) / (1 - GAMMA), _costs().astype(np.float32)[:, None]
    for _ in range(SWEEPS):
        values = rewards + (GAMMA * values[_successors()] - costs).max(1)
    return values.T


@functools.cache
def _values_on_grid() -> Float[np.ndarray, "points positions"]:
    return np.vstack([optimal_values(block) for block in np.array_split(grid(), len(WORTHS))])


def _log_policy(values: Float[np.ndarray, "*n positions"], cells: np.ndarray) -> np.ndarray:
    return special.log_softmax(
        BETA * (GAMMA * values[..., _successors()[cells]] - _costs()), axis=-1
    )


def _costs() -> Float[np.ndarray, " levels"]:
    return EFFORT_COST * LEVELS**2 / 2


@functools.cache
def _successors() -> np.ndarray:
    cells = np.arange(len(POSITIONS))[:, None]
    moved = cells + np.arange(-REACH, REACH + 1)
    along = np.where(moved < CORRIDOR, moved.clip(0), CORRIDOR + ARM)
    return np.where(cells < CORRIDOR, along, moved.clip(CORRIDOR, len(POSITIONS) - 1))


def _transitions(cells: np.ndarray, levels: np.ndarray) -> Transitions:
    successors = POSITIONS[_successors()[cells, levels]]
    return Transitions(POSITIONS[cells], LEVELS[levels], successors)
