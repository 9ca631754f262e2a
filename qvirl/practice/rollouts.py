"""The rollout loop, which steps several environments side by side.

Steps are numbered in the order that they are taken. With n environments, step t is taken in
environment t % n, and step t + n is the next one there.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple, Self

import gymnasium as gym
import numpy as np
from jaxtyping import Bool, Float, Shaped

from qvirl.data.transitions import Transitions
from qvirl.support.errors import InputError

Observations = Float[np.ndarray, "n obs"]
Actions = Float[np.ndarray, "n act"]
Act = Callable[[Observations], Actions]
# From an agent's actions to those that the environment takes.
ToTask = Callable[[Actions], Shaped[np.ndarray, "n ..."]]
# Scores steps that are in the task's units and carry no reward.
Reward = Callable[[Transitions], Float[np.ndarray, " n"]]


def no_reward(steps: Transitions) -> Float[np.ndarray, " n"]:
    return np.zeros(len(steps))


class Steps(NamedTuple):
    """Steps in the order taken, with the agent's own actions. An episode ends at `ended`."""

    observations: Observations
    actions: Actions
    rewards: Float[np.ndarray, " n"]
    next_observations: Observations
    terminated: Bool[np.ndarray, " n"]
    ended: Bool[np.ndarray, " n"]

    @classmethod
    def side_by_side(cls, episodes: Transitions, actions: Actions, envs: int) -> Self:
        """Lay out episodes as if `envs` environments had each played an equal share of them.

        The few steps that do not divide evenly are left out, and every reward is zero.
        """
        rows = np.arange(len(episodes) // envs * envs).reshape(envs, -1).T.ravel()
        ended = (np.diff(episodes.episode_numbers(), append=-1) != 0)[rows]
        ended[-envs:] = True
        return cls(
            episodes.observations[rows],
            actions[rows],
            np.zeros(len(rows), np.float32),
            episodes.next_observations[rows],
            episodes.terminated[rows],
            ended,
        )

    def in_task_units(self, to_task: ToTask) -> Transitions:
        return Transitions(
            self.observations,
            to_task(self.actions),
            self.next_observations,
            self.terminated,
            self.ended > self.terminated,
        )

    def in_episode_order(self, envs: int) -> "Steps":
        """One environment's steps after another's. An unfinished episode is cut at its last."""
        count = len(self.rewards)
        rows = np.argsort(np.arange(count) % envs, kind="stable")
        ordered = Steps._make(column[rows] for column in self)
        return ordered._replace(ended=np.logical_or(ordered.ended, rows >= count - envs))


class Episode(NamedTuple):
    last_step: int
    length: int
    total_reward: float

    @property
    def metrics(self) -> dict[str, float]:
        """A hidden reward is NaN, and is left out."""
        known = {} if np.isnan(self.total_reward) else {"return": self.total_reward}
        return known | {"episode_length": self.length}


@contextmanager
def opened(make_env: Callable[[], gym.Env], count: int) -> Iterator[list[gym.Env]]:
    """`count` new environments, which are closed afterwards."""
    with ExitStack() as stack:
        envs = [stack.enter_context(closing(make_env())) for _ in range(count)]
        if len({id(env.unwrapped) for env in envs}) < count:
            raise InputError("the environment's factory must make a new one each time it is called")
        yield envs


class Collector:
    """Takes steps. An episode is seeded by its first step's number, so its actions can replay it.

    Args:
        envs: The environments, which take turns.
        to_task: Turns a policy's actions into the environments'.
        seed: Decides how every episode starts.
        reward: Takes the place of the environments' own reward, which is then never read.
        episode_length: Episodes are cut off after this many steps, if they last so long. Several
            lengths are dealt out to the environments in turn.
        step: The number of the first step to take.
    """

    def __init__(
        self,
        envs: Sequence[gym.Env],
        to_task: ToTask,
        seed: int,
        reward: Reward | None,
        episode_length: int | Sequence[int] | None = None,
        step: int = 0,
    ) -> None:
        self._envs, self._to_task, self._seed = envs, to_task, seed
        self.reward, self.step = reward, step
        self._cut_offs = np.resize(episode_length or 0, len(envs)).tolist()
        self.episode_starts = [step + (i - step) % len(envs) for i in range(len(envs))]
        self.observations = np.array(list(map(self._reset, self.episode_starts)), np.float32)
        self._lengths, self._totals = [0] * len(envs), [0.0] * len(envs)

    def collect(self, act: Act, count: int) -> tuple[Steps, list[Episode]]:
        """Take `count` steps, and return them with the episodes that they finished.

        `act` is given the observations of all the environments at once.
        """
        first, rows = self.step, list[tuple]()
        for step in range(first, first + count):
            i = step % len(self._envs)
            if i == 0 or step == first:
                actions = np.asarray(act(self.observations.copy()), np.float32)
                sent = self._to_task(actions)
            observation = self.observations[i].copy()
            successor, reward, terminated, truncated, _ = self._envs[i].step(sent[i])
            self.observations[i], self.step = successor, step + 1
            successor, following = self.observations[i].copy(), step + len(self._envs)
            length = (following - self.episode_starts[i]) // len(self._envs)
            if ended := bool(terminated or truncated or length == self._cut_offs[i]):
                self.episode_starts[i], self.observations[i] = following, self._reset(following)
            reward = reward if self.reward is None else np.nan
            rows.append((observation, actions[i], reward, successor, bool(terminated), ended))
        steps = Steps._make(map(np.array, zip(*rows, strict=True)))
        if self.reward is not None:
            steps = steps._replace(rewards=self.reward(steps.in_task_units(self._to_task)))
        return steps, self._finished(steps, first)

    def episodes(self, act: Act, count: int) -> Transitions:
        """Take `count` steps, and return them in the task's units, episode after episode."""
        steps, _ = self.collect(act, count)
        return steps.in_episode_order(len(self._envs)).in_task_units(self._to_task)

    def resume(self, latest: Steps) -> None:
        """Play the unfinished episodes again, from the `latest` steps before the present one.

        An episode whose start is not among those steps is replaced by a new one.
        """
        count = len(self._envs)
        numbers = np.arange(self.step - len(latest.rewards), self.step)
        for i, env in enumerate(self._envs):
            own = np.flatnonzero(numbers % count == i)
            starts = [*own[numbers[own] < count], *(own[latest.ended[own] > 0] + count)]
            if starts and len(rows := own[own >= starts[-1]]):
                self.episode_starts[i] = int(numbers[rows[0]])
                self._reset(self.episode_starts[i])
                for action in self._to_task(latest.actions[rows]):
                    self.observations[i] = env.step(action)[0]
                self._lengths[i] = len(rows)
                self._totals[i] = sum(latest.rewards[rows].tolist())

    def _reset(self, step: int) -> Float[np.ndarray, " obs"]:
        seed = np.random.SeedSequence([self._seed, step]).generate_state(1)[0]
        return self._envs[step % len(self._envs)].reset(seed=int(seed))[0]

    def _finished(self, steps: Steps, first: int) -> list[Episode]:
        # The buffer holds rewards in float32, and a resumed episode's total must be the same.
        rewards, episodes = steps.rewards.astype(np.float32).tolist(), []
        for step, (reward, ended) in enumerate(zip(rewards, steps.ended, strict=True), first):
            i = step % len(self._envs)
            self._lengths[i] += 1
            self._totals[i] += reward
            if ended:
                episodes.append(Episode(step + 1, self._lengths[i], self._totals[i]))
                self._lengths[i], self._totals[i] = 0, 0.0
        return episodes
