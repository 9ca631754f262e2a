"""A fit's use of a simulator: reading its spaces and names, and gathering auxiliary episodes."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from qvirl.cloning.actor import ClonedActor
from qvirl.cloning.validation import FEWEST_DEMONSTRATIONS
from qvirl.data.bounds import Bounds
from qvirl.data.coordinate_names import Names, names_of
from qvirl.data.discrete_actions import with_one_hot_actions
from qvirl.data.transitions import Transitions
from qvirl.inference.cloned_q import cloned_network
from qvirl.inference.components import RewardDensity
from qvirl.inference.link import Factor
from qvirl.inference.model import comparison_model
from qvirl.inference.problem import Problem
from qvirl.practice.actors import PractisedActor
from qvirl.practice.gather import RewardFunction, Watch, compared, gather
from qvirl.practice.settings import Practice
from qvirl.support.errors import InputError
from qvirl.support.mujoco_log import mujoco_warnings_logged

Env = str | Callable[[], gym.Env]

# Enough for one draw, which is all that a policy is trained on.
CHAINS_FOR_A_DRAW = 1


class Simulator(NamedTuple):
    """The empty `example` gives the sizes. `names` are the observation's and the action's."""

    make: Callable[[], gym.Env]
    bounds: Bounds | None
    action_count: int | None
    example: Transitions
    names: tuple[Names | None, Names | None]
    task: str

    @classmethod
    def of(cls, env: Env) -> "Simulator":
        if not (isinstance(env, str) or callable(env)):
            raise InputError(
                "env must be a Gymnasium id, or a function that makes a new environment, since a "
                f"fit runs several side by side. Got {type(env).__name__}"
            )

        def make() -> gym.Env:
            try:
                with mujoco_warnings_logged():
                    made = gym.make(env) if isinstance(env, str) else env()
            except gym.error.Error as error:
                raise InputError(f"cannot make the environment {env}: {error}") from error
            flat = len(made.observation_space.shape or ()) == 1
            return made if flat else gym.wrappers.FlattenObservation(made)

        with closing(make()) as made:
            space, names = made.action_space, names_of(made)
            task = repr(made.spec and (made.spec.id, made.spec.kwargs, made.spec.max_episode_steps))
            states = np.empty((0, gym.spaces.flatdim(made.observation_space)))
        if isinstance(space, gym.spaces.Discrete) and space.start == 0:
            example = Transitions(states, np.empty(0), states)
            return cls(make, None, int(space.n), example, names, task)
        if not (isinstance(space, gym.spaces.Box) and len(space.shape) == 1):
            raise InputError(
                f"env needs a vector of actions, or discrete ones numbered from 0, but has {space}"
            )
        example = Transitions(states, np.empty((0, *space.shape)), states)
        return cls(make, (space.low, space.high), None, example, names, task)

    def named(self, demos: Transitions) -> Transitions:
        """The demonstrations in the simulator's order, with its names where they have none."""
        sizes = self.example.observation_dim, self.example.action_dim
        demos.require_sizes("the demonstrations", *sizes, "env")
        own = demos.observation_names, demos.action_names
        pairs = list(zip(own, self.names, strict=True))
        order = [theirs if set(ours or ()) == set(theirs or ()) else None for ours, theirs in pairs]
        demos = demos.in_order(order[0], order[1], "the demonstrations", "env")
        return demos.replace(
            observation_names=demos.observation_names or self.names[0],
            action_names=demos.action_names or self.names[1],
        )


def practise(
    problem: Problem,
    simulator: Simulator,
    settings: Practice,
    checkpoint: str | Path | None,
    watch: Watch,
) -> tuple[Problem, PractisedActor | ClonedActor | None]:
    """The problem with the episodes that were gathered, and the policy that is to act."""
    if problem.clone is None:
        raise InputError(
            f"gathering episodes starts from a clone, which needs {FEWEST_DEMONSTRATIONS} "
            f"demonstrated steps, and there are {len(problem.demos)}"
        )
    demos, count = problem.demos, simulator.action_count
    shown = demos if count is None else demos.replace(actions=demos.actions.argmax(1))

    def encoded(kinds: Sequence[Transitions]) -> Problem:
        return problem.with_kinds(
            [x if count is None else with_one_hot_actions(x, count) for x in kinds]
        )

    def draw(kinds: Sequence[Transitions], rng: np.random.Generator) -> RewardFunction:
        return draw_reward(encoded(kinds), rng)

    start = ClonedActor(problem.units, cloned_network(problem)[0])
    arguments = shown, problem.units, start.act, draw, settings, problem.seed
    # Using the prior here also shows any fault in it before the simulator's time goes.
    prior = comparison_model(problem)[0].at(demos[:100].inputs).round(4).tobytes()
    cloning = problem.features, problem.form, problem.components, problem.settings
    origin = simulator.task, cloning, prior
    gathered = gather(simulator.make, *arguments, problem.progress, checkpoint, watch, origin)
    # If practice failed, the clone acts. A solved Q's policy was never tried in the simulator.
    apprentice = (gathered.apprentice or start) if settings.acts else None
    return encoded(compared(gathered.kinds)), apprentice


def draw_reward(problem: Problem, rng: np.random.Generator) -> RewardFunction:
    """One draw given the comparisons, scaled so that the expert's mean step leads by a half."""
    # Effort is so easy to change that a policy would learn nothing else in its few steps.
    rewards, comparisons = comparison_model(problem, effort=False)
    size = len(rewards.inclusions)
    density = RewardDensity(rewards.inclusions, Factor.flat(size), comparisons)
    components, shares, _ = density.mixture(rng, CHAINS_FOR_A_DRAW)
    component = components[rng.choice(len(components), p=shares)]
    weights = np.append(component.whole(rng.normal(size=len(component.columns)), size), 1)
    margins = (comparisons.rows @ weights[:-1] + comparisons.offsets) * comparisons.temperature
    lead = max(margins.sum() / max(len(margins), 1), rewards.spread / 10)
    return lambda observations, actions: rewards(observations, actions) @ weights / (2 * lead)
