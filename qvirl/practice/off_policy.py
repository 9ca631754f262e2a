"""The loop that trains any off-policy agent: a round of steps, then a round of updates.

All randomness is a function of the seed and the step's number, so a resumed run is the same as
an unbroken one.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import gymnasium as gym
import jax
import numpy as np
import optax
from jaxtyping import ArrayLike, Int, PRNGKeyArray

from qvirl.data.transitions import Transitions
from qvirl.practice.actors import Actor
from qvirl.practice.controls import BoxControls, Controls
from qvirl.practice.learner import Learner, Metrics, RateScales
from qvirl.practice.replay import Batch, ReplayBuffer
from qvirl.practice.rollouts import Act, Collector, Reward, Steps, opened
from qvirl.practice.snapshots import Position
from qvirl.practice.standardised import Standardised
from qvirl.practice.training import Curve, Outcome, Training
from qvirl.support.compilation import make_room_to_compile
from qvirl.support.errors import (
    InputError,
    require_count,
    require_finite,
    require_non_negative,
    require_positive,
    require_share,
    unless_none,
)

log = logging.getLogger(__name__)

# Short episodes give more starts, but only long ones show whether a gait can be kept up.
LONG_EPISODE = 4


@dataclass(frozen=True)
class OffPolicyAgent:
    """A learner, and the settings of the loop that trains it.

    Attributes:
        name: Names the agent in results and messages.
        learner: The algorithm.
        steps: The simulator steps to take, in all the environments together.
        random_steps: The first steps, whose actions are random. Updates wait for them.
        batch_size: The rows in each update's batch.
        steps_per_round: The steps between rounds of updates.
        buffer_size: The most steps that the replay buffer holds.
        checkpoint_every: The steps between snapshots.
        updates_per_round: By default, as many as there are steps.
        n_step: The steps of real reward in each target.
        standardise: Whether observations are standardised, by their running moments.
        observed: The learner sees only this many of the first coordinates. By default, all.
        settling_share: The learning rates fall to zero over this last share of the steps.
        refill_steps: The steps taken before updates go on, when resuming from weights alone.
        envs: The environments that are stepped side by side.
        episode_length: Episodes are cut off after this many steps, or after four times as many in
            every second environment. By default, they are not.
        actor_rate_share: The policy's learning rate, as a share of the values'.
        warmup_rounds: Rounds in which only the values learn, if the buffer starts with episodes.
        demo_share: The share of each batch that comes from the demonstrations, if there are any.
        cloning_weight: The weight of an imitator's squared error on those demonstrations.
        refit_every: The steps between refits of the reward, if it is refitted.
    """

    name: str
    learner: Learner
    steps: int
    random_steps: int
    batch_size: int
    steps_per_round: int
    buffer_size: int
    checkpoint_every: int
    updates_per_round: int | None = None
    n_step: int = 1
    standardise: bool = False
    observed: int | None = None
    settling_share: float = 0.0
    refill_steps: int = 20_000
    envs: int = 1
    episode_length: int | None = None
    actor_rate_share: float = 1.0
    warmup_rounds: int = 0
    demo_share: float = 0.25
    cloning_weight: float = 0.0
    refit_every: int = 4000

    def __post_init__(self) -> None:
        require_count(0, random_steps=self.random_steps, warmup_rounds=self.warmup_rounds)
        require_count(
            steps=self.steps,
            batch_size=self.batch_size,
            steps_per_round=self.steps_per_round,
            buffer_size=self.buffer_size,
            checkpoint_every=self.checkpoint_every,
            n_step=self.n_step,
            refill_steps=self.refill_steps,
            envs=self.envs,
            refit_every=self.refit_every,
            **unless_none(
                updates_per_round=self.updates_per_round,
                observed=self.observed,
                episode_length=self.episode_length,
            ),
        )
        require_share(settling_share=self.settling_share, demo_share=self.demo_share)
        require_positive(actor_rate_share=self.actor_rate_share)
        require_non_negative(cloning_weight=self.cloning_weight)
        if self.observed is not None and not self.standardise:
            raise InputError("observed needs standardise")

    def whole_learner(self, observation_dim: int) -> Learner:
        observed = self.observed or observation_dim
        if observed > observation_dim:
            raise InputError(f"observed is {observed}, but the task has only {observation_dim}")
        return (
            Standardised(self.learner, observation_dim, observed)
            if self.standardise
            else self.learner
        )

    @property
    def demo_rows(self) -> int:
        return round(self.demo_share * self.batch_size)

    @property
    def schedule(self) -> optax.Schedule:
        """What the learning rates are multiplied by at each step."""
        settling = round(self.settling_share * self.steps)
        return optax.linear_schedule(1.0, 0.0, settling, self.steps - settling + 1)

    def train(self, training: Training) -> Outcome:
        make_room_to_compile()
        with opened(training.make_env, self.envs) as envs:
            return _Loop(self, training, envs).run()


class _Loop:
    def __init__(self, agent: OffPolicyAgent, training: Training, envs: Sequence[gym.Env]) -> None:
        self.agent, self.training = agent, training
        self.controls: Controls = agent.learner.controls.of(envs[0].action_space, agent.name)
        self.dims = gym.spaces.flatdim(envs[0].observation_space), self.controls.size
        self.learner = agent.whole_learner(self.dims[0])
        init_key, self.update_key = jax.random.split(jax.random.key(training.seed))

        self.state, position, saved = self.learner.init(init_key, *self.dims), Position(), []
        if training.snapshots is not None:
            self.state, position = training.snapshots.load_weights(self.state, agent.steps)
            saved = training.snapshots.load_replay(position.step)
        self.buffer, self.demos = self._buffer(saved, position.step), self._demonstrations()
        self.collector = Collector(
            envs,
            self.controls.to_task,
            training.seed,
            training.reward,
            agent.episode_length and (agent.episode_length, LONG_EPISODE * agent.episode_length),
            position.step,
        )
        if position.step:
            log.info("Resuming at step %d, with %d in the buffer", position.step, len(self.buffer))
            self.collector.resume(self.buffer.since(0))
        self.waiting_until = self._first_update(position)
        self.curve = Curve(training.progress, agent.steps, position)

    def _side_by_side(self, episodes: Transitions, envs: int) -> Steps:
        assert isinstance(self.controls, BoxControls)
        return Steps.side_by_side(episodes, self.controls.from_task(episodes.actions), envs)

    def _buffer(self, saved: list[Steps], step: int) -> ReplayBuffer:
        """Earlier episodes take the numbers below zero, and so are in no snapshot."""
        agent, training = self.agent, self.training
        if training.earlier is not None and sum(len(part.rewards) for part in saved) == step:
            saved.insert(0, self._side_by_side(training.earlier, agent.envs))
        first = step - sum(len(part.rewards) for part in saved)
        capacity = min(agent.buffer_size, agent.steps - min(first, 0))
        buffer = ReplayBuffer(capacity, *self.dims, first, agent.envs)
        while saved:
            buffer.add(saved.pop(0))
        if first < 0 and (reward := training.reward) is not None:
            self._relabel(buffer, reward)
        return buffer

    def _relabel(self, buffer: ReplayBuffer, reward: Reward) -> None:
        buffer.relabel(lambda steps: reward(steps.in_task_units(self.controls.to_task)))

    def _demonstrations(self) -> ReplayBuffer | None:
        if (demos := self.training.demos) is None:
            return None
        buffer = ReplayBuffer(len(demos), *self.dims)
        buffer.add(self._side_by_side(demos, 1)._replace(rewards=np.ones(len(demos))))
        return buffer

    def _first_update(self, position: Position) -> int:
        """With weights but no buffer, the policy refills it first."""
        agent, step = self.agent, position.step
        first = max(position.waiting_until, agent.random_steps)
        if step and not self.buffer:
            first = max(first, step + min(agent.refill_steps, step))
        if step < agent.steps < first:
            raise InputError(
                f"{agent.steps} steps are too few to learn anything: updates start at step "
                f"{first}, after the random_steps and any refill_steps"
            )
        return first

    def run(self) -> Outcome:
        agent, snapshots, metrics = self.agent, self.training.snapshots, dict[str, float]()
        self.refit()
        if self.collector.step == 0 and self.buffer:
            for number in range(agent.warmup_rounds):
                # Numbered after the last step, so that no other round has the same randomness.
                self.learn(agent.steps + 1 + number, RateScales(critic=1.0, actor=0.0))
        while (before := self.collector.step) < agent.steps:
            count = min(agent.steps_per_round, agent.steps - before)
            steps, episodes = self.collector.collect(self.explorer(before), count)
            self.buffer.add(steps)
            if (step := self.collector.step) >= self.waiting_until:
                scale = float(agent.schedule(step))
                metrics = self.learn(step, RateScales(scale, scale * agent.actor_rate_share))
            for episode in episodes:
                self.curve.add(episode.last_step, episode.metrics | metrics)
            if step == agent.steps or _crosses(agent.checkpoint_every, before, step):
                self.save(step)
            if step < agent.steps and _crosses(agent.refit_every, before, step):
                self.refit()
        if snapshots is not None and not snapshots.keep_replay:
            snapshots.drop_replay()
        return Outcome(self.actor(), self.state, agent.steps, self.curve.seconds, self.buffer)

    def explorer(self, step: int) -> Act:
        rng = np.random.default_rng([self.training.seed, step, 1])
        if step < self.agent.random_steps:
            return lambda observations: self.controls.random(rng, len(observations))
        return self.learner.explorer(self.state, rng)

    def refit(self) -> None:
        if self.training.refit is None or not self.buffer:
            return
        self.collector.reward = reward = self.training.refit(self.state, self.buffer)
        for buffer in filter(None, (self.buffer, self.demos)):
            self._relabel(buffer, reward)

    def sample(self, rng: np.random.Generator) -> Batch:
        """A round's batches. The first rows of each are any demonstrations."""
        agent, updates = self.agent, self.agent.updates_per_round or self.agent.steps_per_round
        span = agent.n_step, self.learner.gamma
        if self.demos is None or not (shown := agent.demo_rows):
            return self.buffer.sample(rng, (updates, agent.batch_size), *span)
        parts = (
            self.demos.sample(rng, (updates, shown), *span),
            self.buffer.sample(rng, (updates, agent.batch_size - shown), *span),
        )
        return jax.tree.map(lambda *each: np.hstack(each), *parts)

    def learn(self, step: int, scales: RateScales) -> dict[str, float]:
        batches = self.sample(np.random.default_rng([self.training.seed, step, 2]))
        numbers = np.uint32(step), RateScales._make(map(np.float32, scales))
        self.state, means = _update(self.learner, self.update_key, self.state, batches, *numbers)
        metrics = {name: float(value) for name, value in means.items()}
        require_finite(metrics, "train", min(step, self.collector.step))
        return metrics

    def actor(self) -> Actor:
        return self.controls.actor(self.learner.greedy_network(self.state))

    def save(self, step: int) -> None:
        self.training.checkpoint(self.actor())
        if (snapshots := self.training.snapshots) is not None:
            position = Position(step, self.curve.seconds, self.curve.points, self.waiting_until)
            snapshots.save_replay(self.buffer)
            snapshots.save_weights(self.state, position)
            snapshots.drop_replay(before=self.buffer.first)


def _crosses(interval: int, before: int, after: int) -> bool:
    return after // interval > before // interval


@eqx.filter_jit
def _update(
    learner: Learner,
    key: PRNGKeyArray,
    state: Any,
    batches: Batch,
    step: Int[ArrayLike, ""],
    scales: RateScales,
) -> tuple[Any, Metrics]:
    def one(state: Any, inputs: tuple[Batch, PRNGKeyArray]) -> tuple[Any, Metrics]:
        return learner.update(state, *inputs, scales)

    keys = jax.random.split(jax.random.fold_in(key, step), len(batches.rewards))
    state, metrics = jax.lax.scan(one, state, (batches, keys))
    return state, {name: values.mean() for name, values in metrics.items()}
