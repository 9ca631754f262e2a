"""What every imitator in the simulator shares, whatever its reward.

It takes its first steps with a noisy clone, chooses its inputs from them, starts its policy at
that clone, and keeps the demonstrations in every batch.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from qvirl.data.transitions import Transitions
from qvirl.practice.actors import PractisedActor, TanhActor
from qvirl.practice.controls import BoxControls
from qvirl.practice.inputs import Inputs
from qvirl.practice.learner import ImitatingLearner, Metrics, RateScales, Wrapper
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch
from qvirl.practice.rollouts import Act, Actions, Collector, Observations, no_reward, opened
from qvirl.practice.training import Outcome, Training
from qvirl.support.arrays import to_device
from qvirl.support.errors import InputError
from qvirl.support.networks import MLP
from qvirl.support.optimise import minimise

# The sds of the first tries' noise, in half-widths of the action bounds. Each has an environment.
FIRST_NOISES = 0.1, 0.2, 0.4, 0.7
DISTILLED_PAIRS, DISTILLING_STEPS, DISTILLING_BATCH, DISTILLING_RATE = 4096, 1500, 128, 5e-3
# Aiming just inside the bounds keeps the policy's tanh from saturating.
LARGEST_TARGET = 0.98

Pairs = tuple[Float[Array, "n inputs"], Float[Array, "n act"]]


def first_tries(
    agent: OffPolicyAgent, make_env: Callable[[], gym.Env], clone: Act, seed: int
) -> Transitions:
    """An imitator's `random_steps`, which it takes with its clone and noise of several sizes."""
    if not len(FIRST_NOISES) <= agent.random_steps < agent.steps:
        raise InputError(
            f"random_steps must be at least {len(FIRST_NOISES)}, and fewer than the "
            f"{agent.steps} steps, got {agent.random_steps}"
        )
    rng = np.random.default_rng([seed, 3])
    with opened(make_env, len(FIRST_NOISES)) as envs:
        controls = BoxControls.of(envs[0].action_space, agent.name)

        def act(observations: Observations) -> Actions:
            return rng.normal(controls.from_task(clone(observations)), np.c_[list(FIRST_NOISES)])

        own_seed = int(rng.integers(2**31))
        collector = Collector(envs, controls.to_task, own_seed, no_reward, agent.episode_length)
        return collector.episodes(act, agent.random_steps)


class Viewing(Wrapper):
    """A learner that sees only `inputs`, and whose policy is first fitted to any `lessons`."""

    inputs: Inputs
    lessons: Pairs | None = None

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> Any:
        state = self.inner.init(key, len(self.inputs.columns), action_dim)
        if self.lessons is None:
            return state
        if not isinstance(self.inner, ImitatingLearner):
            raise InputError(f"{type(self.inner).__name__} cannot start from a clone")
        shape = DISTILLING_STEPS, DISTILLING_BATCH
        rows = np.asarray(jax.random.randint(key, shape, 0, DISTILLED_PAIRS, jnp.int32))
        start = self.inner.greedy_network(state)
        policy = minimise(_distilling_loss, start, self.lessons, rows, DISTILLING_RATE, "cloning")
        return self.inner.with_greedy_network(state, policy)

    def explorer(self, state: Any, rng: np.random.Generator) -> Act:
        act = self.inner.explorer(state, rng)
        return lambda observations: act(self.inputs(observations))

    def update(
        self, state: Any, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[Any, Metrics]:
        viewed = batch._replace(
            observations=self.inputs(batch.observations),
            next_observations=self.inputs(batch.next_observations),
        )
        return self.inner.update(state, viewed, key, scales)

    def greedy_network(self, state: Any) -> MLP:
        return self.inner.greedy_network(state)


def _distilling_loss(policy: MLP, lessons: Pairs, rows: Int[Array, " batch"]) -> Scalar:
    states, actions = (column[rows] for column in lessons)
    return jnp.sum((jnp.tanh(policy(states)) - LARGEST_TARGET * actions) ** 2, axis=1).mean()


def imitate(
    agent: OffPolicyAgent, training: Training, clone: Act, inputs: Inputs
) -> tuple[PractisedActor, Outcome]:
    """Train an imitator for the steps that its first tries have left.

    Args:
        agent: The settings. Observations are scaled by `inputs`, whatever its `standardise` says.
        training: Its `demos` are the demonstrations, and its `earlier` episodes the first tries.
        clone: The policy to start from, in the user's units.
        inputs: What the learner sees.
    """
    assert training.demos is not None
    assert training.earlier is not None
    rng = np.random.default_rng([training.seed, 4])
    shown, tried = (
        steps[np.resize(rng.permutation(len(steps)), DISTILLED_PAIRS // 2)]
        for steps in (training.demos, training.earlier)
    )
    with opened(training.make_env, 1) as (env,):
        controls = BoxControls.of(env.action_space, agent.name)
    states = inputs(np.vstack([shown.observations, tried.observations]))
    actions = controls.from_task(np.vstack([shown.actions, clone(tried.observations)]))
    viewing = Viewing(agent.learner, inputs, (to_device(states), to_device(actions)))

    def checkpoint(actor: Any) -> None:
        training.checkpoint(inputs.apprentice(actor))

    remaining = agent.steps - agent.random_steps
    outcome = replace(
        agent, learner=viewing, steps=remaining, random_steps=0, standardise=False, observed=None
    ).train(replace(training, checkpoint=checkpoint))
    assert isinstance(outcome.actor, TanhActor)
    return inputs.apprentice(outcome.actor), outcome
