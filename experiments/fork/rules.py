"""The fork's geometry and reward, which the simulator and value iteration share."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

Points = Float[np.ndarray, "*batch 2"]

STRIDE = 0.5  # at full speed
CLEARANCE = 0.35  # between the centres of the obstacle and the mass, when they touch
GOAL, GOAL_RADIUS = np.array([1.0, 0.0]), 0.3
START, START_SPREAD = np.array([-0.65, 0.0]), np.array([0.03, 0.01])
GAMMA = 0.95

TIME_COST, EFFORT_COST, COLLISION_COST = 0.8, 2.0, 10.0
NEARNESS_COST, NEARNESS_WIDTH = 1.5, 0.3
LARGEST_TOLL = 0.6


class Outcome(NamedTuple):
    reward: Float[np.ndarray, "*batch"]
    terminated: Bool[np.ndarray, "*batch"]


def outcome(
    states: Points,
    actions: Points,
    successors: Points,
    collided: np.ndarray | bool,
    symmetry: float,
) -> Outcome:
    """Below a `symmetry` of 1, there is a toll for passing the obstacle on the right."""
    nearness = np.exp(-(successors**2).sum(-1) / (2 * NEARNESS_WIDTH**2))
    passed = np.tanh(successors[..., 0] / 0.2) - np.tanh(states[..., 0] / 0.2)
    on_the_right = (1 - np.tanh((states + successors)[..., 1] / 0.2)) / 2
    toll = LARGEST_TOLL * (1 - symmetry) ** 2 * on_the_right * passed.clip(0) / 2
    costs = TIME_COST + EFFORT_COST * (actions**2).sum(-1) + NEARNESS_COST * nearness + toll
    return Outcome(-costs - COLLISION_COST * collided, collided | at_goal(successors))


def at_goal(states: Points) -> Bool[np.ndarray, "*batch"]:
    return np.linalg.norm(states - GOAL, axis=-1) < GOAL_RADIUS


def would_collide(states: Points, actions: Points) -> Bool[np.ndarray, "*batch"]:
    moves = STRIDE * actions
    closest = (-(states * moves).sum(-1) / ((moves**2).sum(-1) + 1e-12)).clip(0, 1)
    return np.linalg.norm(states + closest[..., None] * moves, axis=-1) < CLEARANCE
