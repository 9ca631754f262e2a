"""The simulator as a method sees it: with no reward, and with its steps counted."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np


class RewardlessFactory:
    """Makes the environments that a method may use, and counts the steps taken in them."""

    def __init__(self, make: Callable[[], gym.Env]) -> None:
        self.make = make
        self.steps = 0

    def __call__(self) -> gym.Env:
        return _HiddenReward(self)


class _HiddenReward(gym.Wrapper):
    """The reward is NaN, so that any use of it is loud. `info` goes too: it holds the terms."""

    def __init__(self, factory: RewardlessFactory) -> None:
        super().__init__(factory.make())
        self._factory = factory

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, _ = self.env.step(action)
        self._factory.steps += 1
        return observation, math.nan, terminated, truncated, {}
