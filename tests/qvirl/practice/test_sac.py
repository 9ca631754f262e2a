import jax
import numpy as np
import pytest
from scipy import stats

from qvirl.practice.replay import Batch
from qvirl.practice.sac import SAC, sample_action
from qvirl.support.networks import MLP


def test_the_squashed_density_by_change_of_variables():
    actor = MLP(
        (np.zeros((1, 2), np.float32),), (np.array([0.4, np.log(0.7)], np.float32),), "relu"
    )
    actions, log_density = sample_action(actor(np.zeros((50, 1), np.float32)), jax.random.key(0))
    a = np.asarray(actions, float)[:, 0]
    expected = stats.norm.logpdf(np.arctanh(a), 0.4, 0.7) - np.log(1 - a**2)
    np.testing.assert_allclose(log_density, expected, atol=1e-3)


def test_the_target_pays_the_temperature_times_the_entropy():
    learner, key = SAC(4, 4, 1e-3, 0.5, 0.01, initial_temperature=3.0), jax.random.key(0)
    # At a zero observation the actor gives tanh of a standard normal.
    state = learner.init(key, 1, 1)
    state = state._replace(target_critics=(lambda s, a: 0 * a[:, 0] + 4, lambda s, a: a[:, 0] + 9))
    zeros, ones = np.zeros((50_000, 1), np.float32), np.ones(50_000)
    target = learner.target(state, Batch(zeros, zeros, ones, zeros, 0 * ones, ones), key)
    entropy = stats.norm.entropy() + stats.norm.expect(
        lambda u: -2 * np.log(np.cosh(u)), lb=-9, ub=9
    )
    assert float(target.mean()) == pytest.approx(1 + 0.5 * (4 + 3 * entropy), abs=0.01)
