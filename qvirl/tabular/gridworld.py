"""The random gridworlds of the QVIRL paper, with demonstrations by a Boltzmann expert."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import softmax

from qvirl.support.arrays import to_device
from qvirl.support.errors import require_count
from qvirl.tabular.mdp import MDP

MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
SLIP = 0.1
TERMINAL_SHARE = 0.1
GOAL_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Gridworld:
    """States are numbered row by row. The actions are stay, up, down, left and right."""

    transition: Float[np.ndarray, "states actions states"]
    true_reward: Float[np.ndarray, " states"]
    states: Int[np.ndarray, " steps"]
    actions: Int[np.ndarray, " steps"]
    prior_mean: float = -1.0
    prior_scale: float = 3.0
    beta: float = 2.0
    gamma: float = 0.9

    @property
    def known(self) -> dict[str, Any]:
        """The arguments of a fit: everything but the true reward."""
        return {name: value for name, value in vars(self).items() if name != "true_reward"}

    @property
    def terminal(self) -> Bool[np.ndarray, " states"]:
        return self.transition.sum(axis=(1, 2)) == 0

    def demonstrate(self, starts: Iterable[int], length: int, rng: np.random.Generator) -> Self:
        """The same world, with one more episode from each of the starts."""
        values = MDP.of(self.transition, self.gamma).optimal_values(to_device(self.true_reward))
        expert = softmax(self.beta * self.gamma * self.transition @ np.asarray(values), axis=1)
        steps = list(zip(self.states, self.actions, strict=True))
        for state in starts:
            for _ in range(length):
                if self.terminal[state]:
                    break
                steps.append((state, rng.choice(len(MOVES), p=expert[state])))
                state = rng.choice(len(expert), p=self.transition[steps[-1]])
        states, actions = np.array(steps, int).reshape(-1, 2).T
        return replace(self, states=states, actions=actions)


def random_gridworld(
    seed: int, size: int = 8, episodes: int = 5, length: int = 5, goals: bool = True
) -> Gridworld:
    """Rewards are drawn from the prior, and episodes start anywhere.

    With `goals`, the best tenth of the states are terminal, as published. The prior does not know
    that, so only without them is the exact posterior sure to be calibrated.
    """
    require_count(size=size, length=length)
    require_count(0, seed=seed, episodes=episodes)
    rng, count = np.random.default_rng(seed), size**2
    reward = rng.normal(Gridworld.prior_mean, Gridworld.prior_scale, count)
    terminal = rng.random(count) < TERMINAL_SHARE
    if goals:
        terminal |= reward > np.quantile(reward, 1 - GOAL_SHARE)

    cells = np.stack(np.divmod(np.arange(count), size), axis=1)
    intended = np.eye(count)[(cells[:, None] + MOVES).clip(0, size - 1) @ (size, 1)]
    transition = (1 - SLIP) * intended + SLIP * intended.mean(1, keepdims=True)
    transition[terminal] = 0

    nothing = np.zeros(0, int)
    world = Gridworld(transition, reward, nothing, nothing)
    return world.demonstrate(rng.integers(count, size=episodes), length, rng)
