"""Auxiliary transitions: from a file, from noisy rollouts of a quick clone, or none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from baselines.behaviour_cloning import BehaviourCloning
from experiments.runs.seeds import Stream
from experiments.tasks.data.demonstrations import Demonstrations
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.rollouts import roll_out
from experiments.tasks.simulation.spaces import Spaces
from qvirl import Cloning, Transitions
from qvirl.support.errors import require_count, require_non_negative

PILOT = BehaviourCloning(cloning=Cloning(decays=(0.1,)))
EPISODES_PER_BATCH = 8
EPISODE_LENGTH = 250


@dataclass(frozen=True)
class AuxiliarySource:
    path: str | None
    transitions: int
    noise: float

    def __post_init__(self) -> None:
        require_count(0, transitions=self.transitions)
        require_non_negative(noise=self.noise)

    def gather(
        self,
        demos: Demonstrations,
        spaces: Spaces,
        read: Callable[[str], Transitions],
        make_env: RewardlessFactory | None,
        seed: int,
    ) -> Transitions | None:
        if self.path is not None:
            return _without(read(self.path).replace(rewards=None), demos.held_out)
        if self.transitions == 0 or make_env is None:
            return None
        pilot = PILOT.one_network(demos.training, spaces.bounds, seed, spaces.action_count)
        # The quieter episodes stay near the demonstrations, where other actions say the most.
        noises = np.linspace(0, self.noise, EPISODES_PER_BATCH + 1)[1:].tolist()
        rng = Stream.AUXILIARY.generator(seed)
        episodes: list[Transitions] = []
        length = min(EPISODE_LENGTH, -(-self.transitions // EPISODES_PER_BATCH))
        while sum(map(len, episodes)) < self.transitions:
            episodes += roll_out(make_env, pilot, noises, rng, length)
        return Transitions.concatenate(episodes)[: self.transitions]


def _without(steps: Transitions, held_out: Transitions | None) -> Transitions:
    """A file that also holds the demonstrations must not show the fit what it is tested on."""
    if held_out is None:
        return steps
    tested = {row.tobytes() for row in held_out.inputs}
    return steps[np.array([row.tobytes() not in tested for row in steps.inputs])]
