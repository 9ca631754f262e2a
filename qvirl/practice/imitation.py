"""What every imitator in the simulator shares, whatever its reward.

It takes its first steps with a noisy clone, chooses its inputs from them, fits its policy to
the demonstrations, and then keeps those in every batch.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar
from scipy.spatial.distance import cdist

from qvirl.data.transitions import Transitions
from qvirl.practice.actors import PractisedActor, TanhActor
from qvirl.practice.controls import BoxControls
from qvirl.practice.inputs import Inputs
from qvirl.practice.learner import ImitatingLearner, Metrics, RateScales, Wrapper
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch, Lessons
from qvirl.practice.rollouts import Act, Actions, Collector, Observations, no_reward, opened
from qvirl.practice.training import Outcome, Training
from qvirl.support.arrays import to_device
from qvirl.support.errors import InputError
from qvirl.support.networks import MLP
from qvirl.support.optimise import minimise

# The sds of the first tries' noise, in half-widths of the action bounds. Each has an environment.
FIRST_NOISES = 0.1, 0.2, 0.4, 0.7
DISTILLED_PAIRS, DISTILLING_STEPS, DISTILLING_BATCH, DISTILLING_RATE = 8192, 1500, 128, 5e-3
# Aiming just inside the bounds keeps the policy's tanh from saturating.
LARGEST_TARGET = 0.98
# The noise on demonstrated states, as a share of the typical gap between them.
JITTER, GAPS_MEASURED = 0.3, 200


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


class _Imitating(Wrapper):
    """A learner that sees only `inputs`, and whose policy starts from the `demos`.

    The policy is then held to the first `rows` of each batch. A demonstrated state always gets
    noise of sd `jitter`, so that the policy learns to act alike in the gaps between the states.
    """

    inputs: Inputs
    demos: Lessons
    rows: int
    jitter: Scalar

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> Any:
        if not isinstance(self.inner, ImitatingLearner):
            raise InputError(f"{type(self.inner).__name__} cannot start from a clone")
        state = self.inner.init(key, len(self.inputs.columns), action_dim)
        start, data = self.greedy_network(state), (self.demos, self.jitter, key)
        steps = np.arange(DISTILLING_STEPS, dtype=np.int32)
        policy = minimise(_distilling_loss, start, data, steps, DISTILLING_RATE, "cloning")
        return self.inner.with_greedy_network(state, policy)

    def explorer(self, state: Any, rng: np.random.Generator) -> Act:
        act = self.inner.explorer(state, rng)
        return lambda observations: act(self.inputs(observations))

    def update(
        self, state: Any, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[Any, Metrics]:
        jitter_key, key = jax.random.split(key)
        batch = batch._replace(
            observations=self.inputs(batch.observations),
            next_observations=self.inputs(batch.next_observations),
        )
        if self.rows and self.demos.weight:
            states = _jittered(batch.observations[: self.rows], self.jitter, jitter_key)
            lessons = Lessons(states, batch.actions[: self.rows], self.demos.weight)
            batch = batch._replace(lessons=lessons)
        return self.inner.update(state, batch, key, scales)

    def greedy_network(self, state: Any) -> MLP:
        return self.inner.greedy_network(state)


def _jittered(
    states: Float[Array, "n inputs"], sd: Scalar, key: PRNGKeyArray
) -> Float[Array, "n inputs"]:
    return states + sd * jax.random.normal(key, states.shape, states.dtype)


def _distilling_loss(
    policy: MLP, data: tuple[Lessons, Scalar, PRNGKeyArray], step: Scalar
) -> Scalar:
    (states, actions, _), jitter, key = data
    row_key, jitter_key = jax.random.split(jax.random.fold_in(key, step))
    rows = jax.random.randint(row_key, (DISTILLING_BATCH,), 0, len(states), jnp.int32)
    outputs = policy(_jittered(states[rows], jitter, jitter_key))
    return jnp.sum((jnp.tanh(outputs) - LARGEST_TARGET * actions[rows]) ** 2, axis=1).mean()


def typical_gap(states: Float[np.ndarray, "n inputs"]) -> float:
    """The median distance from a state to its nearest neighbour, as a root mean square."""
    if len(states) < 2:
        return 0.0
    squares = cdist(states[:GAPS_MEASURED], states, "sqeuclidean")
    return float(np.sqrt(np.median(np.partition(squares, 1)[:, 1]) / states.shape[1]))


def imitate(
    agent: OffPolicyAgent, training: Training, inputs: Inputs
) -> tuple[PractisedActor, Outcome]:
    """Train an imitator for the steps that its first tries have left.

    Args:
        agent: The settings. Observations are scaled by `inputs`, whatever its `standardise` says.
        training: Its `demos` are the demonstrations, and its `earlier` episodes the first tries.
        inputs: What the learner sees.
    """
    assert training.demos is not None
    order = np.random.default_rng([training.seed, 4]).permutation(len(training.demos))
    shown = training.demos[order[:DISTILLED_PAIRS]]
    with opened(training.make_env, 1) as (env,):
        actions = BoxControls.of(env.action_space, agent.name).from_task(shown.actions)
    states = inputs(shown.observations)
    # With a fixed number of rows, any demonstrations share the compiled code.
    rows = np.arange(DISTILLED_PAIRS) % len(shown)
    demos = Lessons(to_device(states[rows]), to_device(actions[rows]), agent.cloning_weight)
    jitter = to_device(JITTER * typical_gap(states))
    learner = _Imitating(agent.learner, inputs, demos, agent.demo_rows, jitter)

    def checkpoint(actor: TanhActor) -> None:
        training.checkpoint(inputs.apprentice(actor))

    remaining = agent.steps - agent.random_steps
    outcome = replace(
        agent, learner=learner, steps=remaining, random_steps=0, standardise=False, observed=None
    ).train(replace(training, checkpoint=checkpoint))
    assert isinstance(outcome.actor, TanhActor)
    return inputs.apprentice(outcome.actor), outcome
