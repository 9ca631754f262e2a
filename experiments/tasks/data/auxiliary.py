"""Auxiliary transitions: from a file, from the simulator, or none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from baselines.behaviour_cloning import BehaviourCloning
from experiments.tasks.data.demonstrations import Demonstrations
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.spaces import Spaces
from qvirl import Cloning, Practice, Transitions
from qvirl.data.units import encode_actions
from qvirl.practice.perturbed import perturbed_clones
from qvirl.support.errors import require_count

PILOT = BehaviourCloning(cloning=Cloning(decays=(0.1,)))
# As many perturbed clones as a fit that gathers all three kinds has by default.
MOST_OFFLINE_STEPS = Practice().budgets(bounded=True)["perturbed"]


@dataclass(frozen=True)
class AuxiliarySource:
    """A file at `path`, or else a budget of `transitions` in the simulator, of these `kinds`.

    With `offline`, no method gathers its own, and all get the same episodes of perturbed clones.
    """

    path: str | None
    transitions: int
    kinds: Sequence[str] = Practice.kinds
    offline: bool = False

    def __post_init__(self) -> None:
        require_count(0, transitions=self.transitions)
        self.practice(Practice())

    def practice(self, apprentice: Practice) -> Practice:
        """The settings for a method that gathers its own episodes. Offline, it has no budget."""
        steps = self.transitions if self.path is None and not self.offline else 0
        return replace(apprentice, steps=steps, kinds=self.kinds)

    def gather(
        self,
        demos: Demonstrations,
        spaces: Spaces,
        read: Callable[[str], Transitions],
        make_env: RewardlessFactory | None,
        seed: int,
    ) -> Transitions | None:
        """The transitions for an offline method: the file's, or perturbed clones'."""
        if self.path is not None:
            return _without(read(self.path).replace(rewards=None), demos.held_out)
        if self.transitions == 0 or make_env is None:
            return None
        shown, count = demos.training, spaces.action_count
        pilot = PILOT.one_network(shown, spaces.bounds, seed, count)
        units = encode_actions(shown, shown[:0], spaces.bounds, count)[2]
        steps = min(self.transitions, MOST_OFFLINE_STEPS)
        return perturbed_clones(make_env, pilot, units, steps, seed)


def _without(steps: Transitions, held_out: Transitions | None) -> Transitions:
    """A file that also holds the demonstrations must not show the fit what it is tested on."""
    if held_out is None:
        return steps
    steps = steps.matched_to(held_out, "the auxiliary transitions", "the demonstrations")
    precision = min(steps.inputs.dtype, held_out.inputs.dtype)
    tested = {row.tobytes() for row in held_out.inputs.astype(precision)}
    return steps[np.array([row.tobytes() not in tested for row in steps.inputs.astype(precision)])]
