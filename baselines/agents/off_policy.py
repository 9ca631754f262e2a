"""The loop that trains any off-policy agent: a round of steps, then a round of updates.

All randomness is a function of the seed and the step's number, so a resumed run is the same as
an unbroken one.
"""

import logging
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.agents.actor import Actor
from baselines.agents.contract import Outcome, Training
from baselines.agents.controls import Action, Controls
from baselines.agents.curve import Curve
from baselines.agents.experience import Collector
from baselines.agents.learner import Learner, Metrics
from baselines.agents.replay import Batch, ReplayBuffer
from baselines.agents.snapshots import Position
from baselines.agents.standardised import Standardised
from qvirl.support.errors import InputError, require_count, require_finite, require_share

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OffPolicyAgent:
    name: str
    learner: Learner
    steps: int
    random_steps: int
    batch_size: int
    steps_per_round: int
    buffer_size: int
    checkpoint_every: int
    updates_per_round: int | None = None
    lookahead: int = 1
    standardise: bool = False
    observed: int | None = None
    settling_share: float = 0.0
    refill_steps: int = 20_000

    def __post_init__(self) -> None:
        require_count(0, random_steps=self.random_steps)
        require_count(
            steps=self.steps,
            batch_size=self.batch_size,
            steps_per_round=self.steps_per_round,
            buffer_size=self.buffer_size,
            checkpoint_every=self.checkpoint_every,
            updates_per_round=self.updates_per_round,
            lookahead=self.lookahead,
            observed=self.observed,
            refill_steps=self.refill_steps,
        )
        require_share(settling_share=self.settling_share)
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

    def pace(self, step: int) -> float:
        """1, falling to 0 over the last `settling_share` of the steps."""
        return min(1.0, (self.steps - step + 1) / max(self.settling_share * self.steps, 1))

    def train(self, training: Training) -> Outcome:
        with closing(training.make_env()) as env:
            return _Loop(self, training, env).run()


class _Loop:
    def __init__(self, agent: OffPolicyAgent, training: Training, env: gym.Env) -> None:
        self.agent, self.training = agent, training
        self.controls: Controls = agent.learner.controls.of(env.action_space, agent.name)
        dims = gym.spaces.flatdim(env.observation_space), self.controls.size
        self.learner = agent.whole_learner(dims[0])
        init_key, explore_key, update_key = jax.random.split(jax.random.key(training.seed), 3)
        self._explore = jax.jit(partial(_explore, self.learner, explore_key))
        self._update = jax.jit(partial(_update, self.learner, update_key))

        self.state, position, parts = self.learner.init(init_key, *dims), Position(), []
        if training.snapshots is not None:
            self.state, position = training.snapshots.load_weights(self.state, agent.steps)
            parts = training.snapshots.load_replay(position.step)
        first = position.step - sum(len(part.rewards) for part in parts)
        self.buffer = ReplayBuffer(min(agent.buffer_size, agent.steps), *dims, first)
        while parts:
            self.buffer.add(parts.pop(0))
        if position.step:
            log.info("Resuming at step %d, with %d in the buffer", position.step, len(self.buffer))
        self.waiting_until = self._first_update(position)
        self.collector = self._collector_at(position, env)
        self.curve = Curve(training.progress, agent.steps, position)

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

    def _collector_at(self, position: Position, env: gym.Env) -> Collector:
        """The interrupted episode is played again from its actions, if the buffer has them."""
        start = position.episode_start
        if start < self.buffer.first:
            start = position.step
        collector = Collector(env, self.controls, self.training.seed, self.training.reward, start)
        if len(actions := self.buffer.since(start).actions):
            collector.collect(lambda _, step: actions[step - start], len(actions))
        return collector

    def run(self) -> Outcome:
        agent, metrics = self.agent, dict[str, float]()
        while (before := self.collector.step) < agent.steps:
            steps, episodes = self.collector.collect(
                self.act, min(agent.steps_per_round, agent.steps - before)
            )
            self.buffer.add(steps)
            self.training.revise(self.buffer)
            step = self.collector.step
            if step >= self.waiting_until:
                metrics = self.learn(step)
            for episode in episodes:
                self.curve.add(episode.last_step, episode.metrics | metrics)
            due = step // agent.checkpoint_every > before // agent.checkpoint_every
            if due or step == agent.steps:
                self.save(step)
        if self.training.snapshots is not None:
            self.training.snapshots.drop_replay()
        return Outcome(self.actor(), self.state, agent.steps, self.curve.seconds)

    def act(self, observation: Float[np.ndarray, " obs"], step: int) -> Action:
        if step < self.agent.random_steps:
            return self.controls.random(np.random.default_rng([self.training.seed, step, 1]))
        return self._explore(self.state, observation, step)

    def learn(self, step: int) -> dict[str, float]:
        agent, rng = self.agent, np.random.default_rng([self.training.seed, step, 2])
        shape = agent.updates_per_round or agent.steps_per_round, agent.batch_size
        batches = self.buffer.sample(rng, shape, agent.lookahead, self.learner.gamma)
        self.state, means = self._update(self.state, batches, step, np.float32(agent.pace(step)))
        metrics = {name: float(value) for name, value in means.items()}
        require_finite(metrics, "train", step)
        return metrics

    def actor(self) -> Actor:
        return self.controls.actor(self.learner.greedy_network(self.state))

    def save(self, step: int) -> None:
        self.training.checkpoint(self.actor())
        if (snapshots := self.training.snapshots) is not None:
            waits = self.collector.episode_start, self.waiting_until
            position = Position(step, self.curve.seconds, self.curve.points, *waits)
            snapshots.save_replay(self.buffer)
            snapshots.save_weights(self.state, position)
            snapshots.drop_replay(before=self.buffer.first)


def _explore(
    learner: Learner, key: PRNGKeyArray, state: Any, observation: Float[Array, " obs"], step: Scalar
) -> Float[Array, " act"]:
    return learner.explore(state, observation, jax.random.fold_in(key, step))


def _update(
    learner: Learner, key: PRNGKeyArray, state: Any, batches: Batch, step: Scalar, pace: Scalar
) -> tuple[Any, Metrics]:
    def one(state: Any, inputs: tuple[Batch, PRNGKeyArray]) -> tuple[Any, Metrics]:
        return learner.update(state, *inputs, pace)

    keys = jax.random.split(jax.random.fold_in(key, step), len(batches.rewards))
    state, metrics = jax.lax.scan(one, state, (batches, keys))
    return state, {name: values.mean() for name, values in metrics.items()}
