"""AVRIL's loss. The reward's prior is a standard normal at each state and action."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm
from jaxtyping import Array, Bool, Int, PRNGKeyArray, Scalar

from baselines.avril.q_models import Actions, QModel, States, Values
from qvirl import Transitions
from qvirl.q.family import implied_reward
from qvirl.storage import storable
from qvirl.support.networks import MLP

# With lambda at 1 or more, nothing else stops the sd from collapsing.
SMALLEST_SD = 0.01
# At a far outlier the variance, and its gradient, would overflow.
LARGEST_LOG_SD = 10.0


@storable("avril_encoder")
class RewardEncoder(eqx.Module):
    network: MLP

    def __call__(self, states: States, actions: Actions) -> tuple[Values, Values]:
        """The reward's mean and sd."""
        mean, log_sd = self.network(jnp.hstack([states, actions])).T
        return mean, SMALLEST_SD + jnp.exp(jnp.minimum(log_sd, LARGEST_LOG_SD))


class Parameters(NamedTuple):
    q: QModel
    encoder: RewardEncoder


class Steps(NamedTuple):
    """In model units. `next_actions` mean something only where the expert's is `followed`."""

    states: States
    actions: Actions
    next_states: States
    next_actions: Actions
    followed: Bool[Array, " n"]
    discounts: Values

    @classmethod
    def of(cls, demos: Transitions, aux: Transitions, gamma: float) -> Self:
        both = Transitions.concatenate([demos, aux])
        followed = np.pad(np.diff(demos.episode_numbers()) == 0, (0, 1 + len(aux)))
        next_actions = np.roll(both.actions, -1, axis=0)
        columns = both.observations, both.actions, both.next_observations, next_actions
        return cls(
            *map(jnp.asarray, (*columns, followed, both.discounts(gamma).astype(np.float32)))
        )

    def take(self, rows: Int[Array | np.ndarray, " k"]) -> "Steps":
        return Steps._make(column[rows] for column in self)


class Objective(NamedTuple):
    """`constraint` is the paper's lambda, and `decay` is for each demonstrated step."""

    steps: Steps
    beta: Scalar
    constraint: Scalar
    decay: Scalar
    key: PRNGKeyArray
    expert_rows: int


def implied_rewards(q: QModel, steps: Steps) -> Values:
    """The successor is valued at the expert's next action, as published, or else at the best."""
    taken = q.values(steps.next_states, steps.next_actions)
    next_values = jnp.where(steps.followed, taken, q.best_values(steps.next_states))
    return implied_reward(q.values(steps.states, steps.actions), next_values, steps.discounts)


def reward_losses(mean: Values, sd: Values, implied: Values, constraint: Scalar) -> Values:
    kl = (sd**2 + mean**2 - 1) / 2 - jnp.log(sd)
    return kl - constraint * norm.logpdf(implied, mean, sd)


def loss(parameters: Parameters, objective: Objective, batch: Int[Array, " 1+rows"]) -> Scalar:
    """`batch` is the step's number, the expert's rows, and then any auxiliary ones."""
    q, count = parameters.q, objective.expert_rows
    steps, key = objective.steps.take(batch[1:]), jax.random.fold_in(objective.key, batch[0])
    expert_actions = steps.actions[:count]
    likelihood = q.log_likelihoods(steps.states[:count], expert_actions, objective.beta, key)
    mean, sd = parameters.encoder(steps.states, steps.actions)
    rewards = reward_losses(mean, sd, implied_rewards(q, steps), objective.constraint)
    penalty = objective.decay * q.squared_weights() / 2
    return (
        rewards.mean() - likelihood.mean() + penalty + q.helper_loss(steps.states, expert_actions)
    )
