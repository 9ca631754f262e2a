"""AIRL's reward, log D - log(1 - D), learned off-policy with absorbing states.

This is the discriminator-actor-critic of Kostrikov et al. (2019).
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray, Scalar

from baselines.contract import Actions, Observations, Task
from baselines.online.discriminator import Discriminator, cross_entropy, gradient_penalty
from baselines.online.imitation import OnlineImitator
from qvirl import Transitions
from qvirl.data.units import Units
from qvirl.posterior.distributions import Prediction
from qvirl.practice.actors import FARTHEST, Actor, PractisedActor
from qvirl.practice.inputs import Inputs
from qvirl.practice.learner import ImitatingLearner, Metrics, RateScales, Trained, Wrapper
from qvirl.practice.replay import Batch, ReplayBuffer
from qvirl.practice.rollouts import Act, Reward
from qvirl.storage import storable
from qvirl.support.arrays import map_blocks
from qvirl.support.errors import require_count, require_non_negative, require_positive
from qvirl.support.networks import MLP

_logits = eqx.filter_jit(Discriminator.__call__)


@storable("adversarial_policy")
@dataclass(frozen=True, eq=False)
class AdversarialPolicy:
    """The discriminator's states are clipped at `farthest` sds, which older saved models lack."""

    actor: Actor | PractisedActor
    units: Units
    discriminator: Discriminator
    farthest: float | None = None

    def act(self, observations: Observations) -> Actions:
        return self.actor.act(observations)

    def reward(self, observations: Observations, actions: Actions) -> Prediction:
        """A point estimate, less the absorbing state's, so that a termination is worth zero."""
        states, scaled = self.units.model_pairs(observations, actions)
        if self.farthest is not None:
            states = states.clip(-self.farthest, self.farthest)
        rewards, absorbing = step_rewards(self.discriminator, states, scaled)
        return Prediction.independent(rewards - absorbing, np.zeros_like(rewards))


def step_rewards(
    discriminator: Discriminator, states: Observations, actions: Actions
) -> tuple[Float[np.ndarray, " n"], float]:
    """The reward of each step, and of a step in the absorbing state."""
    rows = np.pad(np.hstack([states, actions], dtype=np.float32), (0, 1))
    rows[-1, -1] = 1
    logits = map_blocks(partial(_logits, discriminator), rows).astype(np.float64)
    return logits[:-1], float(logits[-1])


def episode_rewards(
    discriminator: Discriminator, inputs: Inputs, units: Units, gamma: float, steps: Transitions
) -> Float[np.ndarray, " n"]:
    """A terminal step also earns the absorbing state's reward, for ever."""
    pairs = inputs(steps.observations), units.actions.to_model(steps.actions)
    rewards, absorbing = step_rewards(discriminator, *pairs)
    return rewards + steps.terminated * gamma / (1 - gamma) * absorbing


@dataclass(frozen=True)
class AIRL(OnlineImitator):
    """These settings are the discriminator's."""

    width: int
    learning_rate: float
    gradient_penalty: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count(width=self.width)
        require_positive(learning_rate=self.learning_rate)
        require_non_negative(gradient_penalty=self.gradient_penalty)

    def fit(self, task: Task) -> AdversarialPolicy:
        training, inputs, train = self.prepare(task)
        units = Units.from_data(task.demos, task.demos[:0], task.action_bounds)
        units, learner = replace(units, observations=inputs.scaling), self.agent.learner

        def refit(state: _State, buffer: ReplayBuffer) -> Reward:
            discriminator = state.discriminator.parameters
            return partial(episode_rewards, discriminator, inputs, units, learner.gamma)

        agent = replace(self.agent, learner=_Adversarial(learner, self))
        actor, outcome = train(agent, replace(training, refit=refit))
        network = inputs.widened(outcome.state.discriminator.parameters.network)
        return AdversarialPolicy(actor, units, Discriminator(network), FARTHEST)


class _State(NamedTuple):
    inner: Any
    discriminator: Trained


class _Adversarial(Wrapper):
    """A learner that trains a discriminator on its batches, whose first rows are the expert's."""

    settings: AIRL

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> _State:
        inner_key, own_key = jax.random.split(key)
        dims = observation_dim, action_dim
        discriminator = Discriminator.init(own_key, *dims, self.settings.width)
        return _State(self.inner.init(inner_key, *dims), Trained.start(discriminator))

    def explorer(self, state: _State, rng: np.random.Generator) -> Act:
        return self.inner.explorer(state.inner, rng)

    def update(
        self, state: _State, batch: Batch, key: PRNGKeyArray, scales: RateScales
    ) -> tuple[_State, Metrics]:
        settings, (penalty_key, inner_key) = self.settings, jax.random.split(key)
        shown = settings.agent.demo_rows
        # A row's first step is terminal only if its span is that one step.
        steps = batch._replace(terminated=batch.terminated * (batch.lengths == 1), lessons=None)
        expert, own, paired = (
            jax.tree.map(lambda column, rows=rows: column[rows], steps)
            for rows in (slice(shown), slice(shown, None), slice(-shown, None))
        )

        def loss(discriminator: Discriminator) -> Scalar:
            penalty = gradient_penalty(discriminator, expert, paired, penalty_key)
            return cross_entropy(discriminator, expert, own) + settings.gradient_penalty * penalty

        value, gradient = jax.value_and_grad(loss)(state.discriminator.parameters)
        discriminator = state.discriminator.step(gradient, scales.critic * settings.learning_rate)
        inner, metrics = self.inner.update(state.inner, batch, inner_key, scales)
        return _State(inner, discriminator), metrics | {"discriminator_loss": value}

    def greedy_network(self, state: _State) -> MLP:
        return self.inner.greedy_network(state.inner)

    def with_greedy_network(self, state: _State, network: MLP) -> _State:
        assert isinstance(self.inner, ImitatingLearner)
        return state._replace(inner=self.inner.with_greedy_network(state.inner, network))
