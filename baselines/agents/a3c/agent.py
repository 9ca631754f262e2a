"""A3C's workers, and the parent that records what they do."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from baselines.agents.a3c.actor_critic import ActorCritic, loss
from baselines.agents.a3c.processes import CONTEXT, merged
from baselines.agents.a3c.shared import GlobalNetwork
from qvirl.practice.actors import Actor
from qvirl.practice.controls import BoxControls, Controls, DiscreteControls
from qvirl.practice.learner import Metrics
from qvirl.practice.rollouts import Actions, Collector, Observations, Reward, Steps
from qvirl.practice.snapshots import Position
from qvirl.practice.training import Curve, Outcome, Training
from qvirl.support.errors import (
    require_count,
    require_discount,
    require_finite,
    require_non_negative,
    require_positive,
)


@dataclass(frozen=True)
class A3C:
    """Both rates fall linearly to zero. With more than one worker, no two runs are the same."""

    name: str
    steps: int
    workers: int
    rollout_steps: int
    width: int
    actor_rate: float
    critic_rate: float
    gamma: float
    entropy_bonus: float
    checkpoint_every: int

    def __post_init__(self) -> None:
        require_count(
            steps=self.steps,
            workers=self.workers,
            rollout_steps=self.rollout_steps,
            width=self.width,
            checkpoint_every=self.checkpoint_every,
        )
        require_positive(actor_rate=self.actor_rate, critic_rate=self.critic_rate)
        require_non_negative(entropy_bonus=self.entropy_bonus)
        require_discount(gamma=self.gamma)

    def train(self, training: Training) -> Outcome:
        with training.make_env() as env:
            controls, model = self._start(env, training.seed)
        flat, unflatten = ravel_pytree(model)
        memory, position = np.stack([flat, np.ones_like(flat)]), Position()
        if training.snapshots is not None:
            memory, position = training.snapshots.load_weights(memory, self.steps)
        network = GlobalNetwork(CONTEXT, memory, position.step)
        curve, saved = Curve(training.progress, self.steps, position), position.step

        def save() -> Outcome:
            memory, step = network.memory.copy(), network.step
            require_finite({"the largest weight": np.abs(memory[0]).max()}, "train", step)
            model = unflatten(memory[0])
            actor: Actor = controls.actor(model.policy.network)
            position = Position(step, curve.seconds, curve.points)
            training.checkpoint(actor)
            if training.snapshots is not None:
                training.snapshots.save_weights(memory, position)
            return Outcome(actor, model, step, position.seconds)

        seeds = np.random.SeedSequence([training.seed, position.step]).generate_state(self.workers)
        jobs = [partial(self._work, training.make_env, training.reward, int(s)) for s in seeds]
        with closing(merged(jobs, network)) as reports:
            for report in reports:
                curve.add(min(network.step, self.steps), report)
                if network.step >= saved + self.checkpoint_every:
                    saved = save().steps
        return save()

    def _start(self, env: gym.Env, seed: int) -> tuple[Controls, ActorCritic]:
        discrete = isinstance(env.action_space, gym.spaces.Discrete)
        controls = (DiscreteControls if discrete else BoxControls).of(env.action_space, self.name)
        dims = gym.spaces.flatdim(env.observation_space), controls.size
        return controls, ActorCritic.init(jax.random.key(seed), *dims, self.width, discrete)

    def rates(self, model: ActorCritic) -> Float[np.ndarray, " parameters"]:
        sizes = [len(ravel_pytree(part)[0]) for part in (model.policy, model.value)]
        return np.repeat([self.actor_rate, self.critic_rate], sizes).astype(np.float32)

    def _work(
        self,
        make_env: Callable[[], gym.Env],
        reward: Reward | None,
        seed: int,
        network: GlobalNetwork,
    ) -> Iterator[dict[str, float]]:
        """One worker's life. It reports each of its episodes."""
        with make_env() as env:
            controls, model = self._start(env, seed)
            collector, rates = Collector([env], controls.to_task, seed, reward), self.rates(model)
            unflatten = ravel_pytree(model)[1]

            @jax.jit
            def draw(flat: Array, observations: Observations, step: int) -> Float[Array, "1 act"]:
                key = jax.random.fold_in(jax.random.key(seed), step)
                return unflatten(flat).policy.draw(jnp.asarray(observations[0]), key)[None]

            def explore(flat: Array, observations: Observations) -> Actions:
                return np.asarray(draw(flat, observations, collector.step))

            @jax.jit
            @partial(jax.grad, has_aux=True)
            def gradient_of(flat: Array, steps: Steps) -> tuple[Array, Metrics]:
                return loss(unflatten(flat), steps, self.gamma, self.entropy_bonus)

            while (step := network.claim(self.rollout_steps, self.steps)) is not None:
                own_copy = jax.device_put(network.memory[0].copy())
                steps, episodes = collector.collect(partial(explore, own_copy), self.rollout_steps)
                gradient, losses = gradient_of(own_copy, steps)
                metrics = {name: float(value) for name, value in losses.items()}
                require_finite(metrics, "train", step)
                remaining = 1 - (step - self.rollout_steps) / self.steps
                network.apply(np.asarray(gradient), remaining * rates)
                for episode in episodes:
                    yield episode.metrics | metrics
