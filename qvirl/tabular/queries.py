"""What a demonstration from each state would be worth, given draws of the reward."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import special

from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.tabular.mdp import MDP

Draws = Float[np.ndarray, "draws states"]
ByState = Float[np.ndarray, " states"]

RISK_LEVEL = 0.9


def information_gain(
    mdp: MDP, rewards: Draws, beta: float, length: int, rng: np.random.Generator
) -> ByState:
    """The mutual information of an episode and the reward, by nested Monte Carlo.

    It cannot exceed the log of the number of draws.
    """
    log_policies = special.log_softmax(beta * np.asarray(_futures(mdp, to_device(rewards))), axis=2)
    thresholds, (count, size) = np.asarray(mdp.transition).cumsum(2), rewards.shape
    authors, states = np.arange(count)[:, None], np.tile(np.arange(size), (count, 1))
    # For each judge, the log likelihood of each author's episode from each start.
    judged, going = np.zeros((count, count, size), np.float32), np.ones((count, size), bool)
    for _ in range(length):
        logits = log_policies[authors, states]
        actions = (logits + rng.gumbel(size=logits.shape)).argmax(2)
        judged += going * log_policies[:, states, actions]
        successors = (thresholds[states, actions] < rng.random((count, size, 1))).sum(2)
        going &= successors < size
        states = successors.clip(max=size - 1)
    evidence = special.logsumexp(judged, axis=0) - np.log(count)
    return (np.diagonal(judged).T - evidence).mean(0)


def regret_risk(mdp: MDP, rewards: Draws) -> ByState:
    """A high quantile of each state's part in the regret of the policy that is best for the mean.

    That is how often the policy is there, from a uniform start, times the loss from its action.
    """
    return np.quantile(np.asarray(_regrets(mdp, to_device(rewards))), RISK_LEVEL, axis=0)


@compiled
def _futures(mdp: MDP, rewards: Array) -> Float[Array, "draws states actions"]:
    return jax.lax.map(lambda reward: mdp.future(mdp.optimal_values(reward)), rewards)


@compiled
def _regrets(mdp: MDP, rewards: Array) -> Float[Array, "draws states"]:
    actions, futures = mdp.optimal_actions(rewards.mean(0)), _futures(mdp, rewards)
    starts = jnp.full_like(rewards[0], 1 / len(actions))
    visits = jnp.linalg.solve(mdp.bellman_matrix(actions).T, starts)
    return visits * (futures.max(2) - futures[:, jnp.arange(len(actions)), actions])
