"""A3C's networks, and its loss on one rollout."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from qvirl.practice.learner import Metrics
from qvirl.practice.rollouts import Steps
from qvirl.support.networks import MLP

# In half-widths of the action bounds.
FIRST_SD = 0.3


class Policy(eqx.Module):
    """A softmax over one-hot actions or, given `log_sd`, a Gaussian about tanh of the network."""

    network: MLP
    log_sd: Float[Array, " act"] | None

    def draw(self, observation: Float[Array, " obs"], key: PRNGKeyArray) -> Float[Array, " act"]:
        outputs = self.network(observation)
        if self.log_sd is None:
            return jax.nn.one_hot(jax.random.categorical(key, outputs), len(outputs))
        return jnp.tanh(outputs) + jnp.exp(self.log_sd) * jax.random.normal(
            key, outputs.shape, outputs.dtype
        )

    def log_prob_and_entropy(
        self, observations: Float[Array, "n obs"], actions: Float[Array, "n act"]
    ) -> tuple[Float[Array, " n"], Float[Array, " n"]]:
        outputs = self.network(observations)
        if self.log_sd is None:
            choices = dist.CategoricalLogits(outputs)
            return choices.log_prob(actions.argmax(1)), choices.entropy()
        gaussian = dist.Normal(jnp.tanh(outputs), jnp.exp(self.log_sd))
        return gaussian.log_prob(actions).sum(1), gaussian.entropy().sum(1)


class ActorCritic(eqx.Module):
    policy: Policy
    value: MLP

    @classmethod
    def init(
        cls, key: PRNGKeyArray, observation_dim: int, action_dim: int, width: int, discrete: bool
    ) -> Self:
        policy_key, value_key = jax.random.split(key)
        sizes = observation_dim, width, width
        log_sd = None if discrete else jnp.full(action_dim, jnp.log(FIRST_SD), jnp.float32)
        policy = Policy(MLP.init(policy_key, (*sizes, action_dim), "tanh"), log_sd)
        return cls(policy, MLP.init(value_key, (*sizes, 1), "relu"))


def bootstrapped_returns(
    steps: Steps, next_values: Float[Array, " n"], gamma: float
) -> Float[Array, " n"]:
    """Rewards up to the rollout's end or the episode's, and then the value of what follows."""

    def earlier(later: Scalar, step: tuple) -> tuple[Scalar, Scalar]:
        reward, terminated, ended, next_value = step
        total = reward + gamma * jnp.where(terminated, 0, jnp.where(ended, next_value, later))
        return total, total

    columns = jnp.float32(steps.rewards), steps.terminated, steps.ended, next_values
    return jax.lax.scan(earlier, next_values[-1], columns, reverse=True)[1]


def loss(
    model: ActorCritic, steps: Steps, gamma: float, entropy_bonus: float
) -> tuple[Scalar, Metrics]:
    observations, actions, successors = map(
        jnp.asarray, (steps.observations, steps.actions, steps.next_observations)
    )
    returns = bootstrapped_returns(steps, model.value(successors)[:, 0], gamma)
    advantages = jax.lax.stop_gradient(returns) - model.value(observations)[:, 0]
    log_prob, entropy = model.policy.log_prob_and_entropy(observations, actions)
    actor_loss = -jnp.mean(log_prob * jax.lax.stop_gradient(advantages) + entropy_bonus * entropy)
    critic_loss = jnp.mean(advantages**2)
    metrics = {"critic_loss": critic_loss, "actor_loss": actor_loss, "entropy": entropy.mean()}
    return actor_loss + critic_loss, metrics
