"""What the online methods share: the demonstrations as an agent's batch, and its training."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from qvirl.practice.training import Outcome, Training
from qvirl.practice.learner import Learner
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch
from baselines.contract import Task
from qvirl import InputError
from qvirl.data.bounds import as_box
from qvirl.data.units import Units
from qvirl.support.arrays import to_device


def expert_batch(task: Task, name: str) -> tuple[Batch, Units]:
    """Every demonstrated step, with raw observations, actions in [-1, 1] and a reward of 1."""
    demos = task.demos
    if as_box(task.action_bounds, demos.action_dim) is None:
        raise InputError(f"{name} needs bounded continuous actions")
    units, ones = Units.from_data(demos, demos[:0], task.action_bounds), np.ones(len(demos))
    actions = units.model_actions(demos.actions)
    columns = demos.observations, actions, ones, demos.next_observations, demos.terminated, ones
    return Batch._make(map(to_device, columns)), units


def draw(batch: Batch, key: PRNGKeyArray, count: int) -> Batch:
    rows = jax.random.randint(key, (count,), 0, len(batch.rewards), jnp.int32)
    return Batch._make(jnp.take(column, rows, axis=0) for column in batch)


def require_single_steps(agent: OffPolicyAgent) -> None:
    if agent.n_step != 1:
        raise InputError(
            "n_step must be 1, since the reward is given to each step as it is drawn"
        )


def train(agent: OffPolicyAgent, imitator: Learner, task: Task) -> Outcome:
    """`imitator` wraps the agent's whole learner, so that it sees raw observations."""
    training = Training(task.make_env, task.seed, None, task.progress, task.checkpoint)
    return replace(agent, learner=imitator, standardise=False, observed=None).train(training)
