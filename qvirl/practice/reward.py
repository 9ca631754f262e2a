"""The dense reward that the apprentice practises on.

It is the mode of the comparison likelihood under a Gaussian prior on every term. Unlike the sparse
reward that a fit reports, it also pays for the expert's style, which makes it easier to learn from.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from qvirl.data.transitions import Transitions
from qvirl.practice.inputs import Inputs
from qvirl.practice.replay import ReplayBuffer
from qvirl.practice.rollouts import ToTask
from qvirl.reward.comparison import expert_mean, most_probable_weights, segment_means, segments_of
from qvirl.reward.terms import Terms

STRENGTH, TERM_SD, ALIVE_SD = 100.0, 0.3, 10.0
# A fit reads at most this many windows of the buffer, each of this many steps an environment.
WINDOWS, WINDOW_LENGTH = 25, 250


@dataclass(frozen=True, eq=False)
class DenseReward:
    """A step earns between 0 and 1, and 1/2 midway between the expert and the recent apprentice.

    So an episode's end is the worst outcome, unless the expert seeks it. Then `goal` is what the
    expert's last steps earn, and an ending that earns as much goes on earning 1 for ever.
    """

    inputs: Inputs
    terms: Terms
    weights: Float[np.ndarray, " terms"]
    midpoint: float
    gamma: float
    goal: float | None = None

    @classmethod
    def fit(
        cls,
        demos: Transitions,
        own: Transitions,
        inputs: Inputs,
        gamma: float,
        episode_length: int,
    ) -> Self:
        """Fit to the demonstrations and to the apprentice's `own` episodes, oldest first.

        The expert is taken to seek its endings if they come within `episode_length` steps.
        """
        shown, own = inputs.select(demos), inputs.select(own)
        terms, segments = Terms.of(shown, [own]), segments_of(own)
        expert = expert_mean(terms, shown, np.random.default_rng(0))
        if len(segments):
            others = segment_means(terms, own, segments)
        else:  # Every episode is cut off within a segment.
            others = np.array([terms(e.observations, e.actions).mean(0) for e in own.episodes()])
        prior_sd = np.append(np.full(len(expert) - 1, TERM_SD), ALIVE_SD)
        weights = most_probable_weights(expert - others, STRENGTH, prior_sd)
        midpoint = (expert + others[2 * len(others) // 3 :].mean(0)) @ weights / 2
        reward = cls(inputs, terms, weights.astype(np.float32), float(midpoint), gamma)
        if demos.terminated.mean() * episode_length < 1:
            return reward
        return replace(reward, goal=float(reward.of_steps(demos[demos.terminated]).mean()))

    def of_steps(self, steps: Transitions) -> Float[np.ndarray, " n"]:
        features = self.terms(steps.observations[:, self.inputs.columns], steps.actions)
        return expit(features @ self.weights - self.midpoint)

    def after_ending(self, rewards: Float[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
        """What each later step is worth, if the episode ends with a step that earns this."""
        return 0 * rewards if self.goal is None else np.minimum(rewards / max(self.goal, 1e-6), 1)

    def __call__(self, steps: Transitions) -> Float[np.ndarray, " n"]:
        rewards = self.of_steps(steps)
        horizon = self.gamma / (1 - self.gamma)
        return rewards + steps.terminated * horizon * self.after_ending(rewards)

    def score(self, steps: Transitions, horizon: int) -> float:
        """The mean reward a step, if each episode that terminates counts as `horizon` steps."""
        rewards, numbers = self.of_steps(steps), steps.episode_numbers()
        missing = np.maximum(horizon - np.bincount(numbers)[numbers[steps.terminated]], 0)
        total = rewards.sum() + missing @ self.after_ending(rewards[steps.terminated])
        return float(total / (len(steps) + missing.sum()))


def evenly_spaced_episodes(buffer: ReplayBuffer, to_task: ToTask) -> Transitions:
    """A sample of the buffer that keeps steps in order, oldest first, and is of bounded size."""
    size = WINDOW_LENGTH * buffer.envs
    ends = np.arange(buffer.end, buffer.first, -size)[::-1]
    ends = ends[np.unique(np.linspace(0, len(ends) - 1, WINDOWS).round().astype(int))]
    windows = (buffer.take(np.arange(max(end - size, buffer.first), end)) for end in ends)
    return Transitions.concatenate(
        [steps.in_episode_order(buffer.envs).in_task_units(to_task) for steps in windows]
    )
