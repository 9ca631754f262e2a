"""The auxiliary episodes that a fit gathers in a simulator, and the apprentice that results."""

import logging
import math
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from jaxtyping import Float

from qvirl.data.transitions import Transitions
from qvirl.data.units import Units
from qvirl.practice.actors import PractisedActor
from qvirl.practice.controls import BoxControls
from qvirl.practice.imitation import first_tries, imitate
from qvirl.practice.inputs import Inputs
from qvirl.practice.perturbed import perturbed_clones
from qvirl.practice.replay import ReplayBuffer
from qvirl.practice.reward import DenseReward, evenly_spaced_episodes
from qvirl.practice.rollouts import Act, Actions, Collector, Observations, no_reward, opened
from qvirl.practice.settings import Practice
from qvirl.practice.snapshots import Snapshots, fingerprint
from qvirl.practice.training import Outcome, Training
from qvirl.reward.comparison import without_accidents
from qvirl.storage import STRUCTURE_FILE, load_model, save_model
from qvirl.support.compilation import with_one_blas_thread
from qvirl.support.progress import Progress, silent

log = logging.getLogger(__name__)

RewardFunction = Callable[[Observations, Actions], Float[np.ndarray, " n"]]
DrawReward = Callable[[Sequence[Transitions], np.random.Generator], RewardFunction]
Watch = Callable[[PractisedActor], None]
Result = TypeVar("Result")

# Each draw's policy takes about this many steps.
DRAW_STEPS, DRAW_ACTOR_RATE_SHARE, DRAW_WARMUP_ROUNDS = 5000, 0.3, 6
# The share of the practice that goes to the apprentice's final trial, and again to the clone's.
TRIAL_SHARE = 0.03
MOST_TRIAL_ENVS = 8
# The trial is too short to show the late falls that practice mends, so a near tie is no loss.
CLEAR_LOSS = 0.9
# A draw's policy starts with at most this many earlier steps of each kind, in runs of this length.
MOST_EARLIER_STEPS, RUN_LENGTH = 30_000, 50


@dataclass(frozen=True)
class Gathered:
    """What `gather` returns.

    Attributes:
        kinds: Every step that was taken, by kind of episode, in the user's units with no rewards.
        apprentice: The policy after practice, or None if the clone is clearly the better.
    """

    kinds: dict[str, Transitions]
    apprentice: PractisedActor | None


@with_one_blas_thread
def gather(
    make_env: Callable[[], gym.Env],
    demos: Transitions,
    units: Units,
    start: Act,
    draw_reward: DrawReward,
    settings: Practice,
    seed: int,
    progress: Progress = silent,
    checkpoint: str | Path | None = None,
    watch: Watch = lambda apprentice: None,
    origin: object = None,
) -> Gathered:
    """Spend a budget of simulator steps on episodes to compare the expert with.

    Args:
        make_env: Makes a new environment. Its reward and its `info` are never read.
        demos: The demonstrations, in the user's units.
        units: Give the actions' scale and bounds.
        start: A clone of the expert, which maps a batch of observations to the user's actions.
        draw_reward: Gives one reward function from the posterior, given the episodes so far.
        settings: The budget, and how it is spent.
        seed: Decides all randomness.
        progress: Is told how many of the steps have been taken.
        checkpoint: A folder for unfinished work, from which the same call carries on after a kill.
        watch: Is given the apprentice at intervals as it practises.
        origin: Describes the three functions. Work that had another origin is never resumed.
    """
    budgets = settings.budgets(bounded=units.box is not None)
    folder = None
    if checkpoint is not None:
        folder = Path(checkpoint) / f"gathering-{fingerprint(demos, settings, seed, origin)}"
    work = _Gathering(make_env, demos, units, start, settings, seed, progress, folder)
    apprentice = None
    if steps := budgets.get("perturbed"):
        clones = partial(perturbed_clones, make_env, start, units, steps, seed)
        work.add("perturbed", work.once("perturbed", clones))
    if steps := budgets.get("practice"):
        episodes, apprentice = work.once("practice", partial(work.practise, steps, watch))
        work.add("practice", episodes)
    if steps := budgets.get("draws"):
        count = math.ceil(steps / DRAW_STEPS)
        # With the same inputs, the draws' policies share their compiled code.
        inputs = Inputs.of(demos, work.earlier(), np.random.default_rng([seed, 7]))
        for number in range(count):
            exploit = partial(work.exploit, draw_reward, inputs, number, (steps + number) // count)
            work.add("draws", work.once(f"draw-{number}", exploit))
    if folder is not None and folder.exists():
        shutil.rmtree(folder)
    return Gathered({kind: work.kinds[kind] for kind in budgets}, apprentice)


@dataclass(frozen=True, eq=False)
class _Gathering:
    make_env: Callable[[], gym.Env]
    demos: Transitions
    units: Units
    start: Act
    settings: Practice
    seed: int
    progress: Progress
    folder: Path | None
    kinds: dict[str, Transitions] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return sum(map(len, self.kinds.values()))

    @property
    def controls(self) -> BoxControls:
        return BoxControls(self.units.actions)

    def add(self, kind: str, episodes: Transitions) -> None:
        earlier = self.kinds.get(kind)
        self.kinds[kind] = Transitions.concatenate([earlier, episodes]) if earlier else episodes
        self.progress("practice", self.steps, self.settings.steps, {})

    def once(self, name: str, compute: Callable[[], Result]) -> Result:
        """A stage's result, which is kept so that a resumed call need not compute it again."""
        if self.folder is None:
            return compute()
        if not (self.folder / name / STRUCTURE_FILE).exists():
            save_model(result := compute(), self.folder / name)
            return result
        return load_model(self.folder / name)

    def training(self, name: str, earlier: Transitions, offset: int, **others: Any) -> Training:
        def report(phase: str, step: int, total: int, metrics: Mapping[str, float]) -> None:
            if (done := self.steps + offset + step) < self.settings.steps:
                self.progress("practice", done, self.settings.steps, metrics)

        snapshots = None
        if self.folder is not None:
            snapshots = Snapshots(self.folder / f"{name}-agent", keep_replay=True)
        seed = int(np.random.SeedSequence([self.seed, *name.encode()]).generate_state(1)[0]) // 2
        return Training(
            self.make_env, seed, progress=report, snapshots=snapshots, earlier=earlier, **others
        )

    def episodes_of(self, outcome: Outcome) -> list[Transitions]:
        """The agent's own episodes, in one part for each of its environments."""
        buffer = outcome.buffer
        assert buffer is not None
        parts = (buffer.take(np.arange(i, buffer.end, buffer.envs)) for i in range(buffer.envs))
        return [part.in_episode_order(1).in_task_units(self.controls.to_task) for part in parts]

    def practise(self, budget: int, watch: Watch) -> tuple[Transitions, PractisedActor | None]:
        """The episodes of practice, and its policy unless the clone is then clearly better."""
        trial_steps, length = round(TRIAL_SHARE * budget), self.settings.episode_length
        agent = self.settings.agent(budget - 2 * trial_steps)
        tries = self.once(
            "tries", partial(first_tries, agent, self.make_env, self.start, self.seed)
        )
        inputs = Inputs.of(self.demos, tries, np.random.default_rng(self.seed))
        intended = without_accidents(self.demos, [tries])

        def refit(state: Any, buffer: ReplayBuffer) -> DenseReward:
            own = evenly_spaced_episodes(buffer, self.controls.to_task)
            return DenseReward.fit(intended, own, inputs, agent.learner.gamma, length)

        training = self.training(
            "practice", tries, len(tries), demos=self.demos, refit=refit, checkpoint=watch
        )
        apprentice, outcome = imitate(agent, training, inputs)
        assert outcome.buffer is not None
        reward = refit(outcome.state, outcome.buffer)
        trials = [self.trial(act, trial_steps) for act in (apprentice.act, self.start)]
        after, before = (reward.score(episodes, length) for episodes in trials)
        log.info("The learned reward gives the apprentice %.3f and its clone %.3f", after, before)
        own = self.episodes_of(outcome)
        del outcome  # Its buffer may hold a gigabyte.
        episodes = Transitions.concatenate([tries, *own, *trials])
        kept = self.settings.acts and after > CLEAR_LOSS * before
        return episodes, apprentice if kept else None

    def trial(self, act: Act, steps: int) -> Transitions:
        """Fresh episodes without noise, whose starts are the same for every policy."""
        length = self.settings.episode_length
        with opened(self.make_env, int(np.clip(steps // length, 1, MOST_TRIAL_ENVS))) as envs:
            collector = Collector(envs, self.units.clip, self.seed, no_reward, length)
            return collector.episodes(act, steps)

    def earlier(self) -> Transitions:
        return Transitions.concatenate([_thinned(each) for each in self.kinds.values()])

    def exploit(
        self, draw_reward: DrawReward, inputs: Inputs, number: int, steps: int
    ) -> Transitions:
        """The episodes of a policy as it learns to earn one draw of the reward.

        If the draw has a wrong term, the policy beats the expert on it, which refutes that term.
        It starts as a clone and learns from the earlier episodes too, so it needs few steps.
        """
        drawn = draw_reward(compared(self.kinds), np.random.default_rng([self.seed, 6, number]))

        def reward(new: Transitions) -> Float[np.ndarray, " n"]:
            return drawn(new.observations, new.actions)

        agent = replace(
            self.settings.agent(steps),
            random_steps=0,
            warmup_rounds=DRAW_WARMUP_ROUNDS * steps // DRAW_STEPS,
            actor_rate_share=DRAW_ACTOR_RATE_SHARE,
            cloning_weight=0.0,
            checkpoint_every=math.ceil(steps / 4),
            refit_every=steps,
        )
        training = self.training(
            f"draw-{number}", self.earlier(), 0, demos=self.demos, refit=lambda *_: reward
        )
        _, outcome = imitate(agent, training, inputs)
        return Transitions.concatenate(self.episodes_of(outcome))


def compared(kinds: Mapping[str, Transitions]) -> list[Transitions]:
    """The sets of episodes that count equally in the comparisons.

    Only the draws' policies try to beat the expert, so their episodes make two sets.
    """
    return [
        part
        for kind, steps in kinds.items()
        for part in (
            (steps[: len(steps) // 2], steps[len(steps) // 2 :]) if kind == "draws" else [steps]
        )
    ]


def _thinned(steps: Transitions) -> Transitions:
    stride = -(-len(steps) // MOST_EARLIER_STEPS)
    return steps[np.arange(len(steps)) // RUN_LENGTH % stride == 0]
