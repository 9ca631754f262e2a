"""Episodes from a policy, run side by side so that each policy call serves many environments."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from jaxtyping import Float

from baselines.contract import Actions, Observations
from qvirl import Transitions

SIDE_BY_SIDE = 20

Act = Callable[[Observations], Actions]


def roll_out(
    make_env: Callable[[], gym.Env],
    act: Act,
    noises: Sequence[float],
    rng: np.random.Generator,
    max_steps: int | None = None,
) -> list[Transitions]:
    """One episode for each noise.

    That is the sd of Gaussian action noise in half-widths of the bounds, or for discrete actions
    the chance of a uniformly random one.
    """
    plans = list(zip(noises, rng.spawn(len(noises)), strict=True))
    episodes: list[Transitions] = []
    with ExitStack() as stack:
        envs = [stack.enter_context(make_env()) for _ in plans[:SIDE_BY_SIDE]]
        for start in range(0, len(plans), SIDE_BY_SIDE):
            batch = zip(envs, plans[start:], strict=False)
            running = [Episode(env, *plan, max_steps) for env, plan in batch]
            while not all(episode.over for episode in running):
                # Finished episodes stay in the batch: a new shape would mean a new compilation.
                actions = act(np.stack([episode.observation for episode in running]))
                for episode, action in zip(running, actions, strict=True):
                    if not episode.over:
                        episode.step(action)
            episodes += [episode.transitions() for episode in running]
    return episodes


def random_actions(space: gym.spaces.Box | gym.spaces.Discrete, rng: np.random.Generator) -> Act:
    """Uniform, or standard normal where there are no bounds."""
    if isinstance(space, gym.spaces.Discrete):
        return lambda observations: rng.integers(space.n, size=len(observations))
    seeded = gym.spaces.Box(space.low, space.high, dtype=space.low.dtype.type, seed=rng)
    return lambda observations: np.stack([seeded.sample() for _ in observations])


def episode_returns(episodes: Sequence[Transitions]) -> list[float]:
    return [float(true_rewards(episode).sum(dtype=np.float64)) for episode in episodes]


def true_rewards(transitions: Transitions) -> Float[np.ndarray, " n"]:
    assert transitions.rewards is not None, "these transitions were gathered with a hidden reward"
    return transitions.rewards


def _with_noise(
    action: np.ndarray, space: gym.Space, noise: float, rng: np.random.Generator
) -> Any:
    if isinstance(space, gym.spaces.Discrete):
        return int(rng.integers(space.n) if rng.random() < noise else action)
    assert isinstance(space, gym.spaces.Box)
    half_width = (space.high - space.low) / 2
    sd = noise * np.where(np.isfinite(half_width), half_width, 1)
    noisy = action + sd * rng.standard_normal(len(action))
    return np.clip(noisy, space.low, space.high).astype(space.dtype)


class Episode:
    def __init__(
        self, env: gym.Env, noise: float, rng: np.random.Generator, max_steps: int | None
    ) -> None:
        self._env, self.noise, self._rng, self._max_steps = env, noise, rng, max_steps
        self._steps: list[tuple] = []
        self.observation, _ = env.reset(seed=int(rng.integers(2**31)))
        self.over = False

    def step(self, intended: Float[np.ndarray, " act"]) -> None:
        action = _with_noise(intended, self._env.action_space, self.noise, self._rng)
        successor, reward, terminated, truncated, _ = self._env.step(action)
        truncated = truncated or len(self._steps) + 1 == self._max_steps
        self._steps.append((self.observation, action, successor, terminated, truncated, reward))
        self.observation, self.over = successor, terminated or truncated

    def transitions(self) -> Transitions:
        observations, actions, successors, terminated, truncated, rewards = map(
            np.array, zip(*self._steps, strict=True)
        )
        known = None if np.isnan(rewards).all() else rewards
        return Transitions(observations, actions, successors, terminated, truncated, known)
