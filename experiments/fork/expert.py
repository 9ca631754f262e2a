"""The fork's expert, who is exactly Boltzmann in a Q that comes from value iteration."""

import functools
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy import ndimage, special

from experiments.fork import rules
from experiments.fork.rules import Points
from experiments.tasks.worlds.grids import grid_of
from qvirl.data.discrete_actions import Choices
from qvirl.storage import storable

# A step at full speed crosses this many cells, so every action of the grid lands on a grid point.
REACH = 12
CELL = rules.STRIDE / REACH
CORNER, CELLS = np.array([-1.25, -1.25]), (73, 61)
SWEEPS = 25
ACTION_LEVELS = (np.arange(40) + 0.5) / 20 - 1


ACTIONS = grid_of(ACTION_LEVELS, ACTION_LEVELS)
REFINEMENTS = grid_of(*[np.linspace(-0.04, 0.04, 17)] * 2)


@dataclass(frozen=True)
class CellChoices:
    """A choice among the cells about `ACTIONS`, and then a uniform point in the cell."""

    cells: Choices

    def draw(self, rng: np.random.Generator) -> Points:
        centres, half = ACTIONS[self.cells.draw(rng)], 1 / len(ACTION_LEVELS)
        return centres + rng.uniform(-half, half, centres.shape)


@storable("fork_expert")
@dataclass(frozen=True)
class ForkExpert:
    symmetry: float
    beta: float

    def q_values(self, states: Points, actions: Points = ACTIONS) -> Float[np.ndarray, "n actions"]:
        """Of every action in every state."""
        successors = states[:, None] + rules.STRIDE * actions
        reward, terminated = _step(states[:, None], actions, self.symmetry)
        places = np.moveaxis((successors - CORNER) / CELL, -1, 0)
        values = ndimage.map_coordinates(_values(self.symmetry), places, order=1, mode="nearest")
        return reward + rules.GAMMA * ~terminated * values

    def act(self, observations: Points) -> Points:
        """The best cell, and then the best of a finer grid about it."""
        best = []
        for states in np.array_split(observations, len(observations) // 200 + 1):
            nearby = (ACTIONS[self.q_values(states).argmax(1), None] + REFINEMENTS).clip(-1, 1)
            best.append(nearby[np.arange(len(states)), self.q_values(states, nearby).argmax(1)])
        return np.concatenate(best)

    def boltzmann(self, observations: Points, beta: float) -> CellChoices:
        return CellChoices(Choices(special.log_softmax(beta * self.q_values(observations), axis=1)))


def _step(states: Points, actions: Points, symmetry: float) -> rules.Outcome:
    collided = rules.would_collide(states, actions)
    return rules.outcome(states, actions, states + rules.STRIDE * actions, collided, symmetry)


@functools.cache
def _values(symmetry: float) -> Float[np.ndarray, "x y"]:
    cells, moves = grid_of(*map(np.arange, CELLS)), grid_of(*[np.arange(-REACH, REACH + 1)] * 2)
    reward, terminated = _step(CORNER + CELL * cells[:, None], moves / REACH, symmetry)
    successors = np.ravel_multi_index(np.moveaxis(cells[:, None] + moves, -1, 0), CELLS, "clip")
    discounts, values = rules.GAMMA * ~terminated, np.full(len(cells), -20.0)
    for _ in range(SWEEPS):
        values = (reward + discounts * values[successors]).max(1)
    return values.reshape(CELLS)
