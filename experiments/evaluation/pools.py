"""A task's pool: the varied episodes, chosen by no method, on which learned rewards are judged."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import equinox as eqx
import numpy as np

from baselines.contract import Actions, Observations
from experiments.runs.seeds import Stream
from experiments.tasks.data.experts import SHIPPED, SHIPPED_LEARNERS
from experiments.tasks.rewards.distribution import body_of
from experiments.tasks.rewards.worlds import REPORTED_WORLDS, TUNING_WORLDS, World
from experiments.tasks.simulation.rollouts import Act, random_actions, roll_out
from experiments.tasks.simulation.simulator import Simulator
from qvirl import InputError, Transitions
from qvirl.data.coordinate_names import names_of
from qvirl.data.scaling import Scaling
from qvirl.practice.actors import TanhActor, in_numpy
from qvirl.storage import load_model

# A pool is the same for every run of a task, whatever the run's own seed.
POOL_SEED = 0
EXPERT_NOISES = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
OTHER_NOISES = (0.05, 0.1, 0.2, 0.3)
STILL_NOISES = (0.0, 0.05)

Episodes = tuple[Transitions, ...]


@dataclass(frozen=True)
class Pool:
    """Makes the two parts of a pool.

    The expert has `expert_episodes` episodes, each other trained policy a fifth as many, and
    standing still and random actions a tenth each. None is longer than `episode_length`.
    """

    simulator: Simulator
    expert_episodes: int = 20
    episode_length: int = 250

    def noisy_expert(self, act: Act) -> Episodes:
        return self._roll_out(act, EXPERT_NOISES, 1, Stream.NOISY_EXPERT.generator(POOL_SEED))

    def other_behaviour(self) -> Episodes:
        """Random actions, standing still, and whichever learners and gaits are shipped."""
        rng, spaces = Stream.OTHER_BEHAVIOUR.generator(POOL_SEED), self.simulator.spaces
        episodes = self._roll_out(random_actions(spaces.actions, rng), (0.0,), 10, rng)
        if spaces.action_count is None:
            idle = np.zeros(spaces.action_dim)
            episodes += self._roll_out(lambda s: np.tile(idle, (len(s), 1)), STILL_NOISES, 10, rng)
        for act in self._adapted(self._other_actors):
            episodes += self._roll_out(act, OTHER_NOISES, 5, rng)
        return episodes

    def shipped_expert(self) -> Act | None:
        """The shipped policy that was trained on this very reward, if it can act here."""
        simulator = self.simulator

        def actors(task: str) -> Iterator[TanhActor]:
            folder = SHIPPED / (simulator.id if isinstance(simulator, World) else task)
            if folder.exists() and not simulator.has_users_reward:
                yield load_model(folder / "1" / "model")

        return next(iter(self._adapted(actors)), None)

    def _roll_out(
        self, act: Act, noises: tuple[float, ...], divisor: int, rng: np.random.Generator
    ) -> Episodes:
        each = np.resize(noises, math.ceil(self.expert_episodes / divisor)).tolist()
        return tuple(roll_out(self.simulator.make, act, each, rng, self.episode_length))

    def _other_actors(self, task: str) -> Iterator[TanhActor]:
        """Only reported worlds draw on reported worlds, so that tuning never depends on those."""
        yield from load_model(SHIPPED_LEARNERS / task / "model")
        yield load_model(SHIPPED / task / "1" / "model")
        own = self.simulator.world if isinstance(self.simulator, World) else None
        for world in REPORTED_WORLDS if own in REPORTED_WORLDS else TUNING_WORLDS:
            if world != own and body_of(world).id == task:
                yield load_model(SHIPPED / f"world{world}" / "1" / "model")

    def _adapted(self, actors: Callable[[str], Iterator[TanhActor]]) -> list[Act]:
        """The actors of the shipped task with this body, made to read the observation by name.

        They then also serve another version of the task, or other observation options.
        """

        task = next(
            (each.name for each in SHIPPED_LEARNERS.iterdir() if self.simulator.is_body(each.name)),
            None,
        )
        if task is None:
            return []
        with self.simulator.make() as env, Simulator(task, {}).make() as usual:
            (observed, driven), (usually_observed, usually_driven) = names_of(env), names_of(usual)
        if observed is None or usually_observed is None or driven != usually_driven:
            return []
        acts: list[Act] = []
        for actor in actors(task):
            weights = actor.network.weights[0]
            used = np.flatnonzero(np.any(weights, axis=1))
            if all(usually_observed[row] in observed for row in used):
                columns = [observed.index(usually_observed[row]) for row in used]
                lean = eqx.tree_at(lambda mlp: mlp.weights[0], actor.network, weights[used])
                acts.append(partial(_act_on, in_numpy(lean), actor.actions, columns))
        return acts


def shipped_pool(simulator: Simulator) -> Episodes:
    """The whole pool of a task or world that has a shipped expert, at the default size."""
    pool = Pool(simulator)
    expert = pool.shipped_expert()
    if expert is None:
        raise InputError(f"{simulator.id} has no shipped pool")
    return pool.noisy_expert(expert) + pool.other_behaviour()


def _act_on(
    network: Act, scaling: Scaling, columns: list[int], observations: Observations
) -> Actions:
    """In NumPy, since compiling each of a dozen policies would cost more than rolling them out."""
    return np.asarray(scaling.to_user(np.tanh(network(observations[:, columns]))))
