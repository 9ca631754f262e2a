"""Episodes from a policy, run side by side so that each policy call serves many environments."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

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
    """One episode for each noise: the sd of Gaussian action noise, in half-widths of the bounds."""
    plans = list(zip(noises, rng.spawn(len(noises)), strict=True))
    episodes: list[Transitions] = []
    with ExitStack() as stack:
        envs = [stack.enter_context(make_env()) for _ in plans[:SIDE_BY_SIDE]]
        for start in range(0, len(plans), SIDE_BY_SIDE):
            batch = zip(envs, plans[start:], strict=False)
            running = [_Episode(env, *plan, max_steps) for env, plan in batch]
            while not all(episode.over for episode in running):
                # Finished episodes stay in the batch: a new shape would mean a new compilation.
                actions = act(np.stack([episode.observation for episode in running]))
                for episode, action in zip(running, actions, strict=True):
                    if not episode.over:
                        episode.step(action)
            episodes += [episode.transitions() for episode in running]
    return episodes


def random_actions(space_bounds: tuple[np.ndarray, np.ndarray], rng: np.random.Generator) -> Act:
    """Uniform between the bounds, or standard normal where there are none."""
    space = gym.spaces.Box(*space_bounds, dtype=space_bounds[0].dtype.type, seed=rng)
    return lambda observations: np.stack([space.sample() for _ in observations])


def episode_returns(episodes: Sequence[Transitions]) -> list[float]:
    return [float(true_rewards(episode).sum(dtype=np.float64)) for episode in episodes]


def true_rewards(transitions: Transitions) -> Float[np.ndarray, " n"]:
    assert transitions.rewards is not None, "these transitions were gathered with a hidden reward"
    return transitions.rewards


class _Episode:
    def __init__(
        self, env: gym.Env, noise: float, rng: np.random.Generator, max_steps: int | None
    ) -> None:
        assert isinstance(env.action_space, gym.spaces.Box)
        self._env, self._space, self._rng, self._max_steps = env, env.action_space, rng, max_steps
        half_width = (self._space.high - self._space.low) / 2
        self._noise_sd = noise * np.where(np.isfinite(half_width), half_width, 1)
        self._steps: list[tuple] = []
        self.observation, _ = env.reset(seed=int(rng.integers(2**31)))
        self.over = False

    def step(self, intended: Float[np.ndarray, " act"]) -> None:
        noisy = intended + self._noise_sd * self._rng.standard_normal(len(intended))
        action = np.clip(noisy, self._space.low, self._space.high).astype(self._space.dtype)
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
