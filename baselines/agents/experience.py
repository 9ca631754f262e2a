"""An agent's steps in one environment."""

from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from jaxtyping import Bool, Float

from baselines.agents.controls import Action, Controls
from qvirl import Transitions

# Scores steps that are in the task's units and carry no reward.
Reward = Callable[[Transitions], Float[np.ndarray, " n"]]
Explore = Callable[[Float[np.ndarray, " obs"], int], Action]


class Steps(NamedTuple):
    """Consecutive steps, with actions as the agent knows them. An episode ends at `ended`."""

    observations: Float[np.ndarray, "n obs"]
    actions: Float[np.ndarray, "n act"]
    rewards: Float[np.ndarray, " n"]
    next_observations: Float[np.ndarray, "n obs"]
    terminated: Bool[np.ndarray, " n"]
    ended: Bool[np.ndarray, " n"]


class Episode(NamedTuple):
    last_step: int
    length: int
    total_reward: float

    @property
    def metrics(self) -> dict[str, float]:
        """A hidden reward is NaN, and is left out."""
        known = {} if np.isnan(self.total_reward) else {"return": self.total_reward}
        return known | {"episode_length": self.length}


class Collector:
    """Each episode is seeded by its first step's number, so that its actions can replay it.

    A `reward` takes the place of the environment's.
    """

    def __init__(
        self, env: gym.Env, controls: Controls, seed: int, reward: Reward | None, step: int = 0
    ) -> None:
        self._env, self._controls, self._seed, self._reward = env, controls, seed, reward
        self.step = self.episode_start = step
        self._total_reward = 0.0
        self._reset()

    def collect(self, explore: Explore, count: int) -> tuple[Steps, list[Episode]]:
        """`count` steps, and the episodes that they finished."""
        first = self.step
        rows = [self._advance(explore) for _ in range(count)]
        steps = Steps._make(map(np.array, zip(*rows, strict=True)))
        if self._reward is not None:
            steps = steps._replace(rewards=self._reward(self.in_task_units(steps)))
        episodes = []
        for step, (reward, ended) in enumerate(zip(steps.rewards, steps.ended, strict=True), first):
            self._total_reward += float(reward)
            if ended:
                episodes.append(
                    Episode(step + 1, step + 1 - self.episode_start, self._total_reward)
                )
                self.episode_start, self._total_reward = step + 1, 0.0
        return steps, episodes

    def _reset(self) -> None:
        seed = np.random.SeedSequence([self._seed, self.step]).generate_state(1)[0]
        self.observation = self._env.reset(seed=int(seed))[0].astype(np.float32)

    def _advance(self, explore: Explore) -> tuple:
        observation = self.observation
        action = np.asarray(explore(observation, self.step), np.float32)
        successor, reward, terminated, truncated, _ = self._env.step(self._controls.to_task(action))
        self.step += 1
        self.observation = successor = successor.astype(np.float32)
        if terminated or truncated:
            self._reset()
        return observation, action, reward, successor, terminated, terminated or truncated

    def in_task_units(self, steps: Steps) -> Transitions:
        actions = np.array([self._controls.to_task(action) for action in steps.actions])
        return Transitions(
            steps.observations,
            actions,
            steps.next_observations,
            steps.terminated,
            steps.ended & ~steps.terminated,
        )
