import gymnasium as gym
import jax
import numpy as np
import pytest
from scipy import stats

from baselines.agents.off_policy import OffPolicyAgent
from baselines.agents.replay import Batch, ReplayBuffer, td_target
from baselines.agents.sac import SAC, sample_action
from qvirl import DivergenceError
from qvirl.networks import MLP
from qvirl.progress import silent


class Delayed(gym.Env):
    """The first action is rewarded only on the second step, and is best at 3."""

    observation_space = gym.spaces.Box(-5, 5, (2,))
    action_space = gym.spaces.Box(0, 4, (1,))

    def reset(self, *, seed=None, options=None):
        self.state = np.zeros(2)
        return self.state, {}

    def step(self, action):
        if self.state[0]:
            return self.state, -4 * (self.state[1] - 1) ** 2, True, False, {}
        self.state = np.array([1, action[0] - 2])
        return self.state, 0.0, False, False, {}


def train(learning_rate):
    agent = OffPolicyAgent(
        "sac", SAC(32, 32, learning_rate, 0.99, 0.05), 3000, 200, 64, 50, 9999, 1000
    )
    checkpoints = []
    return agent.train(Delayed(), 0, silent, checkpoints.append), checkpoints


def test_it_learns_a_delayed_reward_in_the_tasks_own_units():
    policy, checkpoints = train(3e-3)
    assert policy.act(np.zeros((1, 2)))[0, 0] == pytest.approx(3, abs=0.15)
    assert len(checkpoints) == 3


def test_divergence_names_the_quantity_and_the_step():
    with pytest.raises(DivergenceError, match=r"_loss is (nan|inf|-inf) at step \d+"):
        train(1000)


def test_the_target_by_hand():
    batch = Batch(None, None, np.ones(2), None, np.array([0, 1]))
    assert td_target(batch, np.full(2, 4), 0.5).tolist() == [3, 1]


def test_the_squashed_density_by_change_of_variables():
    actor = MLP(
        (np.zeros((1, 2), np.float32),), (np.array([0.4, np.log(0.7)], np.float32),), "relu"
    )
    actions, log_density = sample_action(actor, np.zeros((50, 1), np.float32), jax.random.key(0))
    a = np.asarray(actions, float)[:, 0]
    expected = stats.norm.logpdf(np.arctanh(a), 0.4, 0.7) - np.log(1 - a**2)
    np.testing.assert_allclose(log_density, expected, atol=1e-3)


@pytest.mark.parametrize(("added", "kept"), [(2, {1, 2}), (5, {3, 4, 5})])
def test_the_buffer_gives_only_its_latest_entries(added, kept):
    buffer = ReplayBuffer(3, 1, 1)
    for value in range(1, added + 1):
        buffer.add(Batch(*[value] * 5))
    assert set(buffer.sample(np.random.default_rng(0), (100,)).rewards) == kept
