import jax
import jax.numpy as jnp
import numpy as np
import pytest

from baselines.agents.ddpg import DDPG
from qvirl.practice.critic import Critic
from qvirl.practice.learner import RateScales
from qvirl.practice.replay import Batch
from qvirl.support.networks import MLP

KEY = jax.random.key(0)


def learner(td3):
    return DDPG(td3, 8, 8, False, 0.01, 0.5, 0.1, 0.1)


def linear_critic(constant, slope):
    """Q = constant + slope * action."""
    rest = MLP((jnp.full((1, 1), slope),), (jnp.array([constant - 2 * slope]),), "relu")
    return Critic(jnp.zeros((1, 1)), jnp.ones((1, 1)), jnp.full(1, 2.0), rest)


def targets(td3, critics, terminated):
    zeros, ones = np.zeros((len(terminated), 1)), np.ones(len(terminated))
    state = learner(td3).init(KEY, 1, 1)._replace(target_critics=critics)
    return learner(td3).target(state, Batch(zeros, zeros, ones, zeros, terminated, ones), KEY)


def test_the_target_by_hand_takes_the_lower_critic():
    critics = linear_critic(9.0, 0.0), linear_critic(4.0, 0.0)
    assert targets(True, critics, np.array([0, 1])).tolist() == [3, 1]


@pytest.mark.parametrize(("td3", "sd", "limit"), [(False, 0, 0), (True, 0.198, 0.5)])
def test_only_td3_smooths_the_target_action(td3, sd, limit):
    actions = np.asarray(targets(td3, (linear_critic(0.0, 2.0),), np.zeros(5000))) - 1
    assert (actions.std(), abs(actions).max()) == pytest.approx((sd, limit), abs=0.005)


@pytest.mark.parametrize(("td3", "moves"), [(False, [True] * 4), (True, [False, True] * 2)])
def test_only_td3_delays_the_actor_and_the_targets(td3, moves):
    columns = np.random.default_rng(0).normal(size=(3, 16, 1)).astype(np.float32)
    batch = Batch(*columns[:2], columns[0, :, 0], columns[2], np.zeros(16), np.ones(16))
    states, update = [learner(td3).init(KEY, 1, 1)], jax.jit(learner(td3).update)
    for _ in moves:
        states.append(update(states[-1], batch, KEY, RateScales())[0])

    def changes(part):
        return np.diff([part(state).biases[-1][0] for state in states]) != 0

    assert changes(lambda state: state.actor.parameters).tolist() == moves
    assert changes(lambda state: state.target_critics[0].rest).tolist() == moves
    assert changes(lambda state: state.critics.parameters[0].rest).all()
    assert len(states[0].target_critics) == 1 + td3
