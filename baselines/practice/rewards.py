"""The reward that the apprentice practises on, and the ablations of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from baselines.agents.replay import ReplayBuffer
from baselines.practice.contrast import Contrast, States, Values
from baselines.practice.learner import view
from qvirl import RBFKernel, Transitions
from qvirl.posterior.base import BasePosterior
from qvirl.support.errors import (
    require_choice,
    require_count,
    require_non_negative,
    require_positive,
)

SCORES = "pessimistic", "mean", "sd", "distance"
MOST_DEMONSTRATIONS, OWN_STEPS = 300, 2000


@dataclass(frozen=True)
class RewardSettings:
    """`score` is the mean less `risk` sds, or one of those two alone, or the nearness of a
    demonstration. `contrast_length` is in multiples of the default prior's length scale."""

    score: str
    risk: float
    from_posterior: bool
    refit_every: int | None
    contrast_scale: float
    contrast_length: float

    def __post_init__(self) -> None:
        require_choice("score", self.score, SCORES)
        require_non_negative(risk=self.risk)
        require_count(refit_every=self.refit_every)
        require_positive(contrast_scale=self.contrast_scale, contrast_length=self.contrast_length)


class _Steps(NamedTuple):
    """What no refit changes. `lasting` is how many steps' worth of reward each step earns."""

    states: States
    mean: Values
    variance: Values
    lasting: Values

    def take(self, rows: np.ndarray) -> "_Steps":
        return _Steps._make(column[rows] for column in self)


class PracticeReward:
    """Scores are squashed into (0, 1), about the midpoint of the expert's and the apprentice's.

    So ending an episode is the worst thing to do, unless `horizon` is above 1: the last step's
    reward then goes on for that many steps.
    """

    def __init__(
        self,
        settings: RewardSettings,
        posterior: BasePosterior,
        demos: Transitions,
        first_tries: Transitions,
        horizon: float,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._posterior, self._demos = settings, posterior, demos
        self._horizon, self._rng = horizon, rng
        self._expert, self._seen = self._read(demos), [self._read(first_tries)]
        self._contrast: Contrast | None = None
        self._refitted_at = 0
        self._refit()

    def __call__(self, steps: Transitions) -> Values:
        self._seen.append(self._read(steps))
        return self._rewards(self._seen[-1])

    def revise(self, buffer: ReplayBuffer) -> None:
        every = self._settings.refit_every
        if every is not None and buffer.end >= self._refitted_at + every:
            self._refitted_at = buffer.end
            self._refit()
            buffer.relabel(np.concatenate(list(map(self._rewards, self._seen[1:])))[buffer.first :])

    def _read(self, steps: Transitions) -> _Steps:
        settings, posterior, unit = self._settings, self._posterior, self._posterior.reward_unit
        mean, variance = np.zeros(len(steps)), np.ones(len(steps))
        if settings.score == "distance":
            here, there = (posterior.units.to_model(each).inputs for each in (steps, self._demos))
            mean = -cdist(here, there).min(1)
        elif settings.from_posterior and settings.refit_every is None:
            prediction = posterior.reward(steps.observations, steps.actions)
            mean, variance = prediction.mean / unit, prediction.variance / unit**2
        elif settings.from_posterior:
            # Beside the contrast's variance, the fit's is not worth its cost.
            mean = posterior.reward_process.mean(steps.inputs) / unit
        states = view(posterior.units.observations, steps.observations)
        return _Steps(states, mean, variance, np.where(steps.terminated, self._horizon, 1))

    def _refit(self) -> None:
        settings = self._settings
        seen = _Steps._make(map(np.concatenate, zip(*self._seen, strict=True)))
        own = seen.take(self._rng.integers(len(seen.mean), size=OWN_STEPS))
        expert = self._expert.take(self._rng.permutation(len(self._demos))[:MOST_DEMONSTRATIONS])
        if settings.refit_every is not None and settings.score != "distance":
            length = settings.contrast_length * np.sqrt(own.states.shape[1])
            kernel = RBFKernel(settings.contrast_scale, length)
            rewards = np.append(expert.mean, own.mean)
            self._contrast = Contrast.fit(kernel, expert.states, own.states, rewards)
        both = self._scores(expert), self._scores(own)
        self._midpoint = np.mean([scores.mean() for scores in both])
        variance = np.mean([np.mean((scores - self._midpoint) ** 2) for scores in both])
        self._width = np.sqrt(variance) + 1e-12

    def _scores(self, steps: _Steps) -> Values:
        change, doubt = (0, 0) if self._contrast is None else self._contrast(steps.states)
        mean, sd = steps.mean + change, np.sqrt(steps.variance + doubt)
        return {"pessimistic": mean - self._settings.risk * sd, "sd": -sd}.get(
            self._settings.score, mean
        )

    def _rewards(self, steps: _Steps) -> Values:
        return steps.lasting * special.expit((self._scores(steps) - self._midpoint) / self._width)
