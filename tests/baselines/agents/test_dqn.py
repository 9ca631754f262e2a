import gymnasium as gym
import numpy as np
import pytest

from baselines.agents.dqn import DQN, double_target
from qvirl import InputError
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch
from qvirl.practice.training import Training
from qvirl.support.networks import MLP

AGENT = OffPolicyAgent("dqn", DQN(32, 3e-3, 0.5, 0.05, 0.2, 3000), 3000, 100, 32, 50, 9999, 9999)


class Patience(gym.Env):
    """Stop at once for 1, or wait a step and then choose between 0 and 4."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.waited = 0.0
        return np.zeros(1), {}

    def step(self, action):
        reward, over = (4.0 * action, True) if self.waited else (1.0 - action, action == 0)
        self.waited = 1.0
        return np.ones(1), reward, over, False, {}


@pytest.mark.slow
def test_it_learns_the_true_q_values_and_samples_their_softmax():
    expert = AGENT.train(Training(Patience, 0)).actor
    states = np.array([[0.0], [1.0]], np.float32)
    np.testing.assert_allclose(expert.network(states), [[1, 2], [0, 4]], atol=0.05)
    choices = expert.boltzmann(np.zeros((20_000, 1)), np.log(3)).draw(np.random.default_rng(0))
    assert choices.mean() == pytest.approx(0.75, abs=0.02)


def test_the_double_target_by_hand():
    online, lagged = (
        MLP((np.zeros((1, 2)),), (np.array(q),), "relu") for q in ([1.0, 0.0], [4.0, 9.0])
    )
    batch = Batch(None, None, np.ones(2), np.zeros((2, 1)), np.array([0, 1]), np.ones(2))
    assert double_target(online, lagged, batch, 0.5).tolist() == [3, 1]


def test_continuous_actions_are_refused():
    with pytest.raises(InputError, match=r"dqn needs discrete actions.*agent=sac"):
        AGENT.train(Training(lambda: gym.make("Pendulum-v1"), 0))
