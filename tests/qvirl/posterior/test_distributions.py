import numpy as np
import pytest
from scipy import integrate, stats

from qvirl.data.scaling import Scaling
from qvirl.data.units import Units
from qvirl.posterior.distributions import (
    ActionDistribution,
    TruncatedActions,
    clipped_normal_moments,
)
from qvirl.q.quadratic import TruncatedQ


@pytest.mark.parametrize(
    ("location", "sd"), [(0, 0.1), (0.9, 0.3), (-1.5, 0.4), (0.2, 5), (1.5, 0.1), (0.5, 1e-6)]
)
def test_clipped_moments_by_quadrature(location, sd):
    z = np.linspace(-12, 12, 400_001)
    weights, clipped = (
        stats.norm.pdf(z) / stats.norm.pdf(z).sum(),
        np.clip(location + sd * z, -1, 1),
    )
    mean, variance = clipped_normal_moments(np.array(location, float), np.array(sd, float))
    assert mean == pytest.approx(weights @ clipped, abs=1e-7)
    assert variance == pytest.approx(weights @ (clipped - mean) ** 2, rel=1e-3, abs=0)


def test_a_collapsed_variance_gives_the_clipped_location():
    mean, variance = clipped_normal_moments(np.array([-3, -1, 0.2, 1]), np.zeros(4))
    np.testing.assert_allclose(mean, [-1, -1, 0.2, 1])
    np.testing.assert_allclose(variance, 0, atol=1e-30)


def test_the_censored_density_is_in_the_users_units():
    units = Units(None, Scaling.from_bounds([1.0], [5.0]), np.array([[1.0], [5.0]]))
    actions = ActionDistribution(np.array([[0.5]]), np.array([[[0.36]]]), units, censored=True)

    def density(action):
        return np.exp(actions.log_prob([[action]])[0])

    assert density(3.0) == pytest.approx(stats.norm.pdf(3, 4, 1.2))
    inside = integrate.quad(density, 1, 5, epsabs=1e-5)[0]
    assert inside + density(1.0) + density(5.0) == pytest.approx(1, abs=1e-5)
    assert np.ravel(actions.interval(0.9)) == pytest.approx([4 - 1.645 * 1.2, 5], abs=1e-3)


def test_the_correlated_density_matches_scipy():
    scale, covariance = np.array([2.0, 0.5]), np.array([[1.0, 0.6], [0.6, 0.8]])
    units = Units(None, Scaling(np.array([1.0, -1.0]), scale), None)
    actions = ActionDistribution(np.array([[0.5, 0.0]]), covariance[None], units, censored=False)
    expected = stats.multivariate_normal([2, -1], covariance * np.outer(scale, scale))
    assert actions.log_prob([[0.3, 0.2]])[0] == pytest.approx(expected.logpdf([0.3, 0.2]), rel=1e-5)


@pytest.mark.parametrize(("location", "sd"), [(0.2, 0.1), (0.9, 0.6), (-3.0, 0.2), (0.0, 20.0)])
def test_truncated_actions_match_scipy_in_the_users_units(location, sd):
    units = Units(None, Scaling.from_bounds([1.0], [5.0]), np.array([[1.0], [5.0]]))
    actions = TruncatedActions(np.array([[location]]), np.array([[[sd**2]]]), units, False)
    expected = stats.truncnorm((-1 - location) / sd, (1 - location) / sd, 3 + 2 * location, 2 * sd)
    assert np.ravel(actions.moments()) == pytest.approx(expected.stats(), rel=1e-4)
    assert np.ravel(actions.interval(0.8)) == pytest.approx(expected.interval(0.8), rel=1e-5)
    assert actions.log_prob([[1.5]])[0] == pytest.approx(expected.logpdf(1.5), rel=1e-5)


def test_coupled_truncated_actions_have_the_density_that_was_fitted():
    mu, action = np.array([0.9, -0.4], np.float32), np.array([0.2, 0.7], np.float32)
    q = TruncatedQ.from_outputs(0.0, mu, np.log([4.0, 2.0]), np.array([0.8]))
    units = Units(None, Scaling(np.zeros(2), np.ones(2)), np.array([[-1.0, -1], [1, 1]]))
    actions = TruncatedActions(mu[None], np.linalg.inv(q.curvature)[None], units, False)
    expected = float(q.log_likelihood(action, 1.0, np.zeros(2)))
    assert actions.log_prob([action])[0] == pytest.approx(expected, abs=1e-4)
