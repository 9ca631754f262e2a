"""Worlds with four discrete actions, whose reward is drawn from an RBF prior."""

import numpy as np
from jaxtyping import Float, Int
from scipy.interpolate import CubicSpline
from scipy.special import log_softmax

from experiments.tasks.worlds.grids import grid_of
from experiments.tasks.worlds.world import (
    GAMMA,
    POINTS,
    PRIOR_SCALE,
    Dynamics,
    Plane,
    World,
    draw_test_points,
)
from qvirl import GPPrior, QuadraticMean, RBFKernel, Transitions
from qvirl.data.discrete_actions import Choices, one_hot

BETA = 3.0
DECAY = 0.8
PUSHES = 0.4 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
# The dynamics are linear in the one-hot action.
DYNAMICS = Dynamics(DECAY * np.eye(2), PUSHES.T)
MEAN = QuadraticMean(state_cost=0.5)
KERNEL = RBFKernel(PRIOR_SCALE, np.repeat([1.0, 3.0], [2, len(PUSHES)]))
GRID = np.linspace(-2.5, 2.5, 51)


class ChoiceSolution:
    """A reward drawn from the prior, and its optimal Q. Between grid states, V is a spline."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._draw = KERNEL.draw(rng, 2 + len(PUSHES))
        self._spline = CubicSpline(GRID, np.eye(len(GRID)))
        states = grid_of(GRID, GRID)
        rewards = self.rewards(states).T.reshape(len(PUSHES), len(GRID), len(GRID))
        first, second = self._spline(DECAY * GRID + PUSHES.T[..., None])
        self._values = np.zeros((len(GRID), len(GRID)))
        for _ in range(120):
            self._values = (rewards + GAMMA * first @ self._values @ second.mT).max(0)

    def rewards(self, states: Plane) -> Float[np.ndarray, "n actions"]:
        everywhere = [np.tile(action, (len(states), 1)) for action in np.eye(len(PUSHES))]
        return np.stack(
            [MEAN(states, a) + self._draw(np.hstack([states, a])) for a in everywhere], 1
        )

    def q_values(self, states: Plane) -> Float[np.ndarray, "n actions"]:
        weights = self._spline(DECAY * states[:, None] + PUSHES)
        future = (weights[:, :, 0] @ self._values * weights[:, :, 1]).sum(2)
        return self.rewards(states) + GAMMA * future


def choice_world(seed: int, episodes: int) -> World:
    rng = np.random.default_rng(seed)
    solution, count = ChoiceSolution(rng), len(PUSHES)

    def at_random(states: Plane) -> Transitions:
        actions = rng.integers(count, size=len(states))
        return Transitions(states, actions, DYNAMICS.step(states, one_hot(actions, count)))

    def expert(states: Plane) -> Float[np.ndarray, "n actions"]:
        policy = Choices(log_softmax(BETA * solution.q_values(states), axis=1))
        return one_hot(policy.draw(rng), count)

    aux, test = at_random(rng.uniform(-2.2, 2.2, (POINTS, 2))), at_random(draw_test_points(rng)[0])
    demos = DYNAMICS.demonstrate(expert, episodes, rng)
    taken: Int[np.ndarray, "n 1"] = test.actions.astype(int)
    return World(
        prior=GPPrior(MEAN, KERNEL),
        demos=demos.replace(actions=demos.actions.argmax(1)),
        aux=aux,
        test_steps=test,
        true_reward=np.take_along_axis(solution.rewards(test.observations), taken, 1)[:, 0],
        true_best_action=solution.q_values(test.observations).argmax(1),
        beta=BETA,
        action_count=count,
    )
