"""AIRL's reward, log D - log(1 - D), learned off-policy with absorbing states.

This is the discriminator-actor-critic of Kostrikov et al. (2019).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.practice.actors import Actor
from qvirl.practice.learner import Metrics, Trained, Wrapper
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch
from baselines.contract import Actions, Observations, Task
from baselines.online.discriminator import (
    Discriminator,
    cross_entropy,
    episode_rewards,
    gradient_penalty,
)
from baselines.online.imitation import draw, expert_batch, require_single_steps, train
from qvirl.data.units import Units
from qvirl.posterior.distributions import Prediction
from qvirl.storage import storable
from qvirl.support.arrays import to_device
from qvirl.support.errors import require_count, require_non_negative, require_positive
from qvirl.support.networks import MLP

_rewards = eqx.filter_jit(Discriminator.rewards)


@storable("adversarial_policy")
@dataclass(frozen=True, eq=False)
class AdversarialPolicy:
    actor: Actor
    units: Units
    discriminator: Discriminator

    def act(self, observations: Observations) -> Actions:
        return self.actor.act(observations)

    def reward(self, observations: Observations, actions: Actions) -> Prediction:
        """A point estimate, less the absorbing state's, so that a termination is worth zero."""
        states, scaled = self.units.model_pairs(observations, actions)
        rewards, absorbing = _rewards(self.discriminator, to_device(states), to_device(scaled))
        mean = np.asarray(rewards, np.float64) - float(absorbing)
        return Prediction.independent(mean, np.zeros_like(mean))


@dataclass(frozen=True)
class AIRL:
    """The settings beside `agent` are the discriminator's."""

    name: str
    agent: OffPolicyAgent
    width: int
    learning_rate: float
    gradient_penalty: float

    def __post_init__(self) -> None:
        require_single_steps(self.agent)
        require_count(width=self.width)
        require_positive(learning_rate=self.learning_rate)
        require_non_negative(gradient_penalty=self.gradient_penalty)

    def fit(self, task: Task) -> AdversarialPolicy:
        inner = self.agent.whole_learner(task.demos.observation_dim)
        demos, units = expert_batch(task, self.name)
        outcome = train(self.agent, _Imitator(inner, self, demos, units), task)
        return AdversarialPolicy(outcome.actor, units, outcome.state.discriminator.parameters)


class _State(NamedTuple):
    inner: Any
    discriminator: Trained


@dataclass(frozen=True, eq=False)
class _Imitator(Wrapper):
    settings: AIRL
    demos: Batch
    units: Units

    def init(self, key: PRNGKeyArray, observation_dim: int, action_dim: int) -> _State:
        inner_key, own_key = jax.random.split(key)
        dims = observation_dim, action_dim
        discriminator = Discriminator.init(own_key, *dims, self.settings.width)
        return _State(self.inner.init(inner_key, *dims), Trained.start(discriminator))

    def explore(
        self, state: _State, observation: Float[Array, " obs"], key: PRNGKeyArray
    ) -> Float[Array, " act"]:
        return self.inner.explore(state.inner, observation, key)

    def update(
        self, state: _State, batch: Batch, key: PRNGKeyArray, pace: Scalar
    ) -> tuple[_State, Metrics]:
        draw_key, penalty_key, inner_key = jax.random.split(key, 3)
        expert, own = (
            side._replace(observations=self.units.observations.to_model(side.observations))
            for side in (draw(self.demos, draw_key, len(batch.rewards)), batch)
        )

        def loss(discriminator: Discriminator) -> Scalar:
            penalty = gradient_penalty(discriminator, expert, own, penalty_key)
            weight = self.settings.gradient_penalty
            return cross_entropy(discriminator, expert, own) + weight * penalty

        before = state.discriminator.parameters
        value, gradient = jax.value_and_grad(loss)(before)
        discriminator = state.discriminator.step(gradient, pace * self.settings.learning_rate)
        batch = batch._replace(rewards=episode_rewards(before, own, self.gamma))
        inner, metrics = self.inner.update(state.inner, batch, inner_key, pace)
        return _State(inner, discriminator), metrics | {"discriminator_loss": value}

    def greedy_network(self, state: _State) -> MLP:
        return self.inner.greedy_network(state.inner)
