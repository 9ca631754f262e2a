"""The loop that trains any off-policy agent: act for a while, then update as often."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import gymnasium as gym
import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.agents.actor import Actor
from baselines.agents.controls import BoxControls, DiscreteControls
from baselines.agents.replay import Batch, ReplayBuffer
from qvirl.errors import require_count, require_finite
from qvirl.networks import MLP
from qvirl.progress import Progress


class Learner(Protocol):
    """An agent's pure steps over a state of its own choosing, and the actions that it takes."""

    controls: ClassVar[type[BoxControls | DiscreteControls]]

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> Any: ...

    def explore(
        self, state: Any, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]: ...

    def update(
        self, state: Any, batch: Batch, key: PRNGKeyArray
    ) -> tuple[Any, dict[str, Scalar]]: ...

    def greedy_network(self, state: Any) -> MLP: ...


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

    def __post_init__(self) -> None:
        require_count(0, random_steps=self.random_steps)
        require_count(
            steps=self.steps,
            batch_size=self.batch_size,
            steps_per_round=self.steps_per_round,
            buffer_size=self.buffer_size,
            checkpoint_every=self.checkpoint_every,
        )

    def train(
        self, env: gym.Env, seed: int, progress: Progress, checkpoint: Callable[[Actor], None]
    ) -> Actor:
        """Train on `env`'s reward, and return the final policy."""
        controls = self.learner.controls.of(env.action_space, self.name)
        observation, _ = env.reset(seed=seed)
        dims = len(observation), controls.size
        buffer = ReplayBuffer(min(self.buffer_size, self.steps), *dims)
        rng = np.random.default_rng(seed)
        init_key, explore_key, update_key = jax.random.split(jax.random.key(seed), 3)
        state = self.learner.init(init_key, *dims)

        @jax.jit
        def explore(state: Any, observation: Array, step: int) -> Array:
            return self.learner.explore(state, observation, jax.random.fold_in(explore_key, step))

        @jax.jit
        def update(state: Any, batches: Batch, step: int) -> tuple[Any, dict[str, Scalar]]:
            keys = jax.random.split(jax.random.fold_in(update_key, step), self.steps_per_round)
            state, metrics = jax.lax.scan(
                lambda state, inputs: self.learner.update(state, *inputs), state, (batches, keys)
            )
            return state, {name: values.mean() for name, values in metrics.items()}

        episode_return = 0.0
        metrics: dict[str, float] = {}
        for step in range(1, self.steps + 1):
            if step <= self.random_steps:
                action = controls.random(rng)
            else:
                action = np.asarray(explore(state, observation.astype(np.float32), step))
            successor, reward, terminated, truncated, _ = env.step(controls.to_task(action))
            buffer.add(Batch._make((observation, action, reward, successor, terminated)))
            observation = successor
            episode_return += float(reward)

            if step >= self.random_steps and step % self.steps_per_round == 0:
                batches = buffer.sample(rng, (self.steps_per_round, self.batch_size))
                state, means = update(state, batches, step)
                metrics = {name: float(value) for name, value in means.items()}
                require_finite(metrics, "train", step)
            if terminated or truncated:
                progress("train", step, self.steps, {"return": episode_return, **metrics})
                observation, _ = env.reset()
                episode_return = 0.0
            if step % self.checkpoint_every == 0:
                checkpoint(controls.actor(self.learner.greedy_network(state)))
        return controls.actor(self.learner.greedy_network(state))
