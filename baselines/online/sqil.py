"""Soft Q imitation learning (Reddy et al., 2020), here with a deterministic actor."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.practice.actors import Actor
from qvirl.practice.learner import Metrics, Wrapper
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch
from baselines.contract import Task
from baselines.online.imitation import draw, expert_batch, require_single_steps, train
from qvirl.support.errors import require_count
from qvirl.support.networks import MLP


def balanced(own: Batch, demos: Batch, key: PRNGKeyArray) -> Batch:
    """Half demonstrations, with a reward of 1, and half the agent's own steps, with 0."""
    half = len(own.rewards) // 2
    own = own._replace(rewards=jnp.zeros_like(own.rewards))
    return jax.tree.map(lambda e, o: jnp.concatenate([e, o[half:]]), draw(demos, key, half), own)


@dataclass(frozen=True, eq=False)
class _Imitator(Wrapper):
    demos: Batch

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> Any:
        return self.inner.init(key, observation_dim, action_dim)

    def explore(
        self, state: Any, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]:
        return self.inner.explore(state, observation, key)

    def update(
        self, state: Any, batch: Batch, key: PRNGKeyArray, pace: Scalar
    ) -> tuple[Any, Metrics]:
        draw_key, inner_key = jax.random.split(key)
        return self.inner.update(state, balanced(batch, self.demos, draw_key), inner_key, pace)

    def greedy_network(self, state: Any) -> MLP:
        return self.inner.greedy_network(state)


@dataclass(frozen=True)
class SQIL:
    name: str
    agent: OffPolicyAgent

    def __post_init__(self) -> None:
        require_single_steps(self.agent)
        require_count(2, batch_size=self.agent.batch_size)

    def fit(self, task: Task) -> Actor:
        inner = self.agent.whole_learner(task.demos.observation_dim)
        demos, _ = expert_batch(task, self.name)
        return train(self.agent, _Imitator(inner, demos), task).actor
