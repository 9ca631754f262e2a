"""Demonstrations from a file or an expert, split into those to fit and those to hold out."""

import logging
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from experiments.fork import FORK
from experiments.fork.expert import ForkExpert
from experiments.runs.seeds import Stream
from experiments.tasks.data.experts import GIVE_AN_EXPERT, load_expert
from experiments.tasks.data.sizes import (
    HELD_OUT_SHARE_OF_A_FILE,
    MOST_HELD_OUT_STEPS,
    ROLLED_OUT_TRAJECTORIES,
)
from experiments.tasks.simulation.no_simulator import Environment
from experiments.tasks.simulation.rollouts import episode_returns, roll_out
from experiments.tasks.simulation.simulator import Simulator
from experiments.tasks.simulation.spaces import Spaces
from qvirl import InputError, Transitions, load_transitions
from qvirl.data.bounds import clip_actions
from qvirl.data.readers.loading import as_columns
from qvirl.data.readers.minari_sets import recorded_task
from qvirl.data.readers.recording import MAX_GIGABYTES
from qvirl.practice.actors import Actor, TanhActor
from qvirl.storage import storable
from qvirl.support.errors import require_count, require_non_negative, require_positive, unless_none

log = logging.getLogger(__name__)

Expert = Actor | ForkExpert


@storable("demonstrations")
@dataclass(frozen=True)
class Demonstrations:
    """`training` carries no rewards. The rest is for evaluation, and is None where unknown."""

    training: Transitions
    held_out: Transitions | None
    demonstrator_return: float | None
    expert: Expert | None

    def spaces_in(self, env: Environment) -> Spaces:
        return env.spaces_of(self.training, self.held_out)


@dataclass(frozen=True)
class DemonstrationSource:
    path: str | None
    expert: str | None
    trajectories: int | None
    transitions: int | None
    noise: float
    beta: float = 3.0
    expert_version: int = 1
    held_out_trajectories: int = 5
    time_limit: int | None = None
    max_gigabytes: float = MAX_GIGABYTES
    columns: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        as_columns(self.columns)
        require_count(**unless_none(trajectories=self.trajectories, transitions=self.transitions))
        require_count(held_out_trajectories=self.held_out_trajectories)
        require_non_negative(noise=self.noise)
        require_count(expert_version=self.expert_version, **unless_none(time_limit=self.time_limit))
        require_positive(beta=self.beta, max_gigabytes=self.max_gigabytes)
        if self.transitions is not None and self.trajectories not in (None, 1):
            raise InputError(
                "demos.transitions are drawn from one trajectory, so it cannot be combined with "
                f"demos.trajectories={self.trajectories}"
            )

    def load(self, env: Environment, seed: int) -> Demonstrations:
        wanted = self.trajectories if self.transitions is None else 1
        rng = Stream.SUBSET.generator(seed)
        expert: Expert | None
        if self.path is None:
            if not isinstance(env, Simulator):
                raise InputError("env=none has no expert to roll out. Give demos.path=FILE")
            if env.id == FORK and self.expert is None:
                expert = ForkExpert(env.kwargs.get("symmetry", 1.0), self.beta)
            elif env.has_users_reward and self.expert is None:
                raise InputError(f"no expert is shipped for your env.reward. {GIVE_AN_EXPERT}")
            else:
                expert = load_expert(env.id, env.spaces, self.expert, self.expert_version)
            used, rest = (
                self._demonstrate(expert, env, count, stream.generator(seed))
                for count, stream in [
                    (wanted or ROLLED_OUT_TRAJECTORIES, Stream.DEMONSTRATIONS),
                    (self.held_out_trajectories, Stream.HELD_OUT),
                ]
            )
        else:
            steps = self.read(self.path, env)
            steps = env.with_true_rewards(steps) if isinstance(env, Simulator) else steps
            spaces = env.spaces_of(steps)
            expert = None if self.expert is None else load_expert(env.id, spaces, self.expert)
            used, rest = _split(_without_copies(steps).episodes(), wanted, rng)

        training = Transitions.concatenate(used).replace(rewards=None)
        if self.transitions is not None:
            if self.transitions > len(training):
                raise InputError(
                    f"demos.transitions={self.transitions}, but the trajectory has {len(training)}"
                )
            training = training[np.sort(rng.permutation(len(training))[: self.transitions])]
        log.info(
            "Fitting %d transitions from %d of %d trajectories; the others are held out",
            *(len(training), len(used), len(used + rest)),
        )
        return Demonstrations(
            training=training,
            held_out=_first_steps(rest) if rest else None,
            demonstrator_return=_demonstrator_return(used + rest, env.time_limit),
            expert=expert,
        )

    def read(self, path: str, env: Environment, spaces: Spaces | None = None) -> Transitions:
        """A file's transitions, checked against the task and clipped as its simulator clips."""
        limit = self.time_limit or env.time_limit
        steps = load_transitions(
            str(path), time_limit=limit, max_gigabytes=self.max_gigabytes, columns=self.columns
        )
        if isinstance(env, Simulator):
            _require_same_task(path, env.id)
        spaces = spaces or env.spaces_of(steps)
        spaces.require_match(steps, path, env.id if env.time_limit else "the demonstrations")
        return clip_actions(steps, spaces.bounds, path)

    def _demonstrate(
        self, expert: Expert, simulator: Simulator, count: int, rng: np.random.Generator
    ) -> list[Transitions]:
        if isinstance(expert, TanhActor):
            return roll_out(simulator.make, expert.act, [self.noise] * count, rng)
        return roll_out(
            simulator.make, lambda s: expert.boltzmann(s, self.beta).draw(rng), [0.0] * count, rng
        )


def _require_same_task(path: str, task: str) -> None:
    """Sizes cannot tell Walker2d from HalfCheetah, but a Minari data set records its task."""
    recorded = recorded_task(path)
    if recorded is None or recorded == task:
        return
    names = {re.sub(r"^.*:|-v\d+$", "", each) for each in (recorded, task)}
    if len(names) > 1:
        raise InputError(
            f"{path} was recorded on {recorded}, but the task is {task}. Give env.id={recorded}, "
            "or env=none"
        )
    log.warning("%s was recorded on %s, whose dynamics may differ from %s's", path, recorded, task)


def _without_copies(steps: Transitions) -> Transitions:
    """A copy of a fitted episode must not be held out, nor counted as a further trajectory."""
    distinct = steps.distinct_episodes()
    if len(distinct) < len(steps):
        log.warning(
            "Left out %d steps of episodes that are exact copies", len(steps) - len(distinct)
        )
    return distinct


def _first_steps(episodes: list[Transitions]) -> Transitions:
    enough = np.searchsorted(np.cumsum([len(each) for each in episodes]), MOST_HELD_OUT_STEPS)
    return Transitions.concatenate(episodes[: enough + 1])[:MOST_HELD_OUT_STEPS]


def _split(
    episodes: list[Transitions], wanted: int | None, rng: np.random.Generator
) -> tuple[list[Transitions], list[Transitions]]:
    if wanted is None:
        wanted = max(int(len(episodes) * (1 - HELD_OUT_SHARE_OF_A_FILE)), 1)
    if wanted > len(episodes):
        raise InputError(f"demos.trajectories={wanted}, but the file has {len(episodes)}")
    shuffled = [episodes[i] for i in rng.permutation(len(episodes))]
    return shuffled[:wanted], shuffled[wanted:]


def _demonstrator_return(episodes: list[Transitions], time_limit: int | None) -> float | None:
    """The mean return, if the episodes are as long as those that the apprentice will be given."""
    if time_limit is None:
        return None
    # A file without next_observations loses one step an episode, and any may end mid-episode.
    whole = [
        episode
        for episode in episodes
        if time_limit - 1 <= len(episode) <= time_limit
        or (episode.terminated[-1] and len(episode) < time_limit)
    ]
    if episodes[0].rewards is None or len(whole) < max(len(episodes) - 1, 1):
        log.warning(
            "The demonstrations lack rewards or are not whole episodes of this task (up to %d "
            "steps), so there is no normalized_return",
            time_limit,
        )
        return None
    return float(np.mean(episode_returns(whole)))
