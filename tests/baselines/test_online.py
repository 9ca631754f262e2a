from dataclasses import replace
from types import SimpleNamespace

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_expit

import qvirl
from baselines.agents.ddpg import DDPG
from baselines.contract import Task
from baselines.online import airl
from baselines.online.airl import AIRL
from baselines.online.discriminator import (
    Discriminator,
    cross_entropy,
    gradient_penalty,
)
from baselines.online.sqil import SQIL, balanced
from experiments.tasks.simulation.rollouts import roll_out
from qvirl.data.scaling import Scaling
from qvirl.data.units import Units
from qvirl.practice.learner import Trained
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch
from qvirl.storage import load_model, save_model
from qvirl.support.networks import MLP
from qvirl.support.progress import silent

pytestmark = pytest.mark.slow

LEARNER = DDPG(True, 32, 32, True, 3e-3, 0.9, 0.05, 0.2)
AGENT = OffPolicyAgent("td3", LEARNER, 4000, 300, 64, 50, 9999, 9999, None, 1, True, None, 0.3)
# The logit is 3 s + 4 a, and -2 in the absorbing state.
LINEAR = Discriminator(MLP((jnp.array([[3.0], [4.0], [-2.0]]),), (jnp.zeros(1),), "tanh"))


def batch(states, terminated):
    states, ones = jnp.array(states, float)[:, None], jnp.ones(len(states))
    return Batch(states, 0 * states, np.nan * ones, states, jnp.array(terminated, float), ones)


class Corridor(gym.Env):
    """Five steps, unless an action above 3 ends the episode. The reward is hidden."""

    observation_space = gym.spaces.Box(1000, 1005, (1,))
    action_space = gym.spaces.Box(0, 4, (1,))

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.array([1000.0]), {}

    def step(self, action):
        self.time += 1
        return np.array([1000.0 + self.time]), np.nan, action[0] > 3, self.time == 5, {}


def imitate(method, expert):
    episodes = roll_out(Corridor, expert, [0.05] * 40, np.random.default_rng(0))
    demos = qvirl.Transitions.concatenate(episodes)
    return method.fit(Task(demos, (0, 4), Corridor, None, 0, silent, lambda policy: None))


@pytest.mark.parametrize(
    "method",
    [SQIL("sqil", AGENT), AIRL("airl", replace(AGENT, steps=8000), 32, 3e-3, 1.0)],
    ids=["sqil", "airl"],
)
def test_each_follows_the_expert_with_no_reward(method, tmp_path):
    def expert(states):
        return 1 + 0.3 * (states - 1000)

    save_model(imitate(method, expert), tmp_path)
    states = 1000 + np.arange(5.0)[:, None]
    np.testing.assert_allclose(load_model(tmp_path).act(states), expert(states), atol=0.3)


def test_x64_changes_nothing():
    method = AIRL("airl", replace(AGENT, steps=350), 8, 3e-3, 1.0)
    actions = []
    for x64 in False, True:
        with jax.enable_x64(x64):
            actions.append(imitate(method, np.ones_like).act(np.full((1, 1), 1001.0)))
    np.testing.assert_allclose(*actions, atol=1e-3)


def test_airls_agent_is_paid_the_absorbing_states_reward_after_a_termination():
    inner = SimpleNamespace(gamma=0.75, update=lambda state, batch, key, pace: (batch, {}))
    same = Scaling.from_bounds([-1], [1])
    demos, settings = batch([1, 1], [0, 0]), AIRL("airl", AGENT, 32, 3e-3, 1.0)
    imitator = airl._Imitator(inner, settings, demos, Units(same, same, None))
    state = airl._State(None, Trained.start(LINEAR))
    state, _ = imitator.update(state, batch([0, -1], [0, 1]), jax.random.key(0), 1.0)
    assert state.inner.rewards.tolist() == [0, -3 + 3 * -2]
    policy = airl.AdversarialPolicy(None, Units(same, same, None), LINEAR)
    assert policy.reward([[1.0]], [[0.5]]).mean.tolist() == [3 + 2 + 2]


def test_sqil_gives_one_to_the_experts_half_and_zero_to_its_own():
    demos = batch([7, 7], [0, 0])._replace(rewards=jnp.ones(2))
    mixed = balanced(batch([1, 2, 3, 4], [0, 0, 0, 1]), demos, jax.random.key(0))
    assert mixed.observations[:, 0].tolist() == [7, 7, 3, 4]
    assert (mixed.rewards.tolist(), mixed.terminated.tolist()) == ([1, 1, 0, 0], [0, 0, 0, 1])


def test_the_discriminators_terms_by_hand():
    expert, own = batch([1, 1], [0, 0]), batch([0, -1], [0, 1])
    expected = -log_expit(3) - log_expit([0, 3, 2]).mean()
    assert float(cross_entropy(LINEAR, expert, own)) == pytest.approx(expected)
    penalty = gradient_penalty(LINEAR, expert, own, jax.random.key(0))
    assert float(penalty) == pytest.approx((29**0.5 - 1) ** 2)


def test_bad_input_is_named(steering):
    with pytest.raises(qvirl.InputError, match="n_step must be 1"):
        SQIL("sqil", replace(AGENT, n_step=3))
    with pytest.raises(qvirl.InputError, match="sqil needs bounded continuous actions"):
        SQIL("sqil", AGENT).fit(Task(steering(9, 0.1), None, None, None, 0, silent, None))
