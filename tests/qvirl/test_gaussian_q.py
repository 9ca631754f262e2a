import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit, log_softmax

from qvirl.q.gaussian import clark, log_choice_probabilities, max_mean

MEANS = np.array([0.3, -0.4, 0.1, 0.6], np.float32)
ROOT = np.random.default_rng(1).normal(0, 0.5, (4, 4)).astype(np.float32)
COVARIANCE = ROOT @ ROOT.T
DRAWS = MEANS + np.random.default_rng(0).normal(size=(1_000_000, 4)) @ ROOT.T


def moments(best, covariance):
    with_actions = np.asarray(best.weights) @ covariance
    return best.mean, with_actions @ best.weights + best.extra_variance, with_actions


def test_the_maximum_of_two_standard_normals_by_hand():
    mean, variance, _ = moments(clark(jnp.zeros(2), jnp.eye(2)), np.eye(2))
    assert (mean, variance) == pytest.approx((np.pi**-0.5, 1 - 1 / np.pi))


@pytest.mark.parametrize("offset", [0, 1000])
def test_clark_is_exact_for_two_actions(offset):
    covariance, draws = COVARIANCE[:2, :2], DRAWS[:, :2]
    mean, variance, crossed = moments(clark(MEANS[:2] + offset, covariance), covariance)
    best = draws.max(1)
    assert (mean - offset, variance) == pytest.approx((best.mean(), best.var()), abs=0.004)
    np.testing.assert_allclose(crossed, np.cov(best, draws.T)[0, 1:], atol=0.004)


def test_a_third_action_is_folded_in_as_if_the_first_two_gave_a_gaussian():
    pair = np.cov(DRAWS[:, :2].max(1), DRAWS[:, 2])
    means = [DRAWS[:, :2].max(1).mean(), MEANS[2]]
    best = np.random.default_rng(2).multivariate_normal(means, pair, len(DRAWS)).max(1)
    mean, variance, _ = moments(clark(MEANS[:3], COVARIANCE[:3, :3]), COVARIANCE[:3, :3])
    assert (mean, variance) == pytest.approx((best.mean(), best.var()), abs=0.004)


def test_two_copies_of_one_action_are_that_action():
    mean, variance, _ = moments(clark(jnp.ones(2), jnp.full((2, 2), 4.0)), np.full((2, 2), 4.0))
    assert (mean, variance) == pytest.approx((1, 4), abs=0.002)


def test_max_mean_takes_the_action_of_highest_mean():
    mean, variance, _ = moments(max_mean(MEANS, COVARIANCE), COVARIANCE)
    assert (mean, variance) == pytest.approx((0.6, COVARIANCE[3, 3]))


def test_the_likelihood_is_the_softmax_when_certain_and_near_its_average_when_not():
    certain = log_choice_probabilities(MEANS, 0 * COVARIANCE, 2.0)
    np.testing.assert_allclose(certain, log_softmax(2 * MEANS), atol=1e-6)
    # A gap of variance 1.5 and mean 0.7, with beta 2.
    pair = np.exp(log_choice_probabilities(MEANS[:2], np.array([[1, 0.5], [0.5, 1.5]]), 2.0))
    assert pair[0] == pytest.approx(expit(1.4 / np.sqrt(1 + 18 / np.pi**2)))
    average = expit(2 * np.random.default_rng(0).normal(0.7, 1.5**0.5, 100_000)).mean()
    assert abs(pair[0] - average) < abs(expit(1.4) - average) / 4
