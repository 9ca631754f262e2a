import itertools

import numpy as np
import pytest
from scipy import special, stats

from qvirl.tabular import MDP
from qvirl.tabular.queries import information_gain, regret_risk

# In state 0 the actions lead to 1 and 2, from which every action leads to the terminal 3.
TRANSITION = np.zeros((4, 2, 4))
TRANSITION[0, [0, 1], [1, 2]] = TRANSITION[[1, 2], :, 3] = 1
CHOICE = MDP.of(TRANSITION, 0.5)


def test_information_gain_is_the_mutual_information():
    gaps = np.repeat([-3.0, 0.5, 2.0], 150)
    rewards, rng = np.outer(gaps, [0, 1, 0, 0]), np.random.default_rng(0)
    first = special.expit(2 * 0.5 * gaps)
    expected = stats.bernoulli(first.mean()).entropy() - stats.bernoulli(first).entropy().mean()
    gains = np.mean([information_gain(CHOICE, rewards, 2.0, 3, rng) for _ in range(8)], axis=0)
    assert gains == pytest.approx([expected, 0, 0, 0], abs=0.02)


def test_regret_is_put_down_to_the_state_where_the_choice_is_made():
    rewards = np.array([[0, a, b, 0] for a, b in itertools.product([1.0, 2.0], [-5.0, 4.0])] * 5)
    # The mean prefers 1. At worst that loses gamma * 3, in a state with a quarter of starts.
    assert regret_risk(CHOICE, rewards) == pytest.approx([0.5 * 3 / 4, 0, 0, 0])
