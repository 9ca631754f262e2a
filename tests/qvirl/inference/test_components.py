"""The Gaussians over the reward's weights, against quadrature and a list of every set of terms."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, special, stats

from qvirl.inference.components import RewardDensity
from qvirl.inference.link import Factor
from qvirl.inference.model import mixture_of
from qvirl.reward.comparison import Comparisons

BOTH = np.arange(2)
ACTIONS = Factor(np.array([[0.5, 0.2], [0.2, 0.3]]), np.array([0.3, -0.4]), -3.0)
MARGINS = np.random.default_rng(0).normal([1.5, 0.3, 0.2], 0.8, (30, 3))
DENSITY = RewardDensity(np.ones(2), ACTIONS, Comparisons.of(MARGINS, 12, 0.5))


def no_comparisons(size):
    return Comparisons.of(np.empty((0, size + 1)), 0, 1.0)


def log_joint(w):
    actions = -3 + w @ ACTIONS.shift - np.sum(w @ ACTIONS.precision * w, -1) / 2
    compared = special.log_expit((w @ MARGINS[:, :2].T + MARGINS[:, 2]) / 0.5).mean(-1)
    return stats.norm.logpdf(w).sum(-1) + actions + 12 * compared


def test_laplace_is_the_gaussian_at_the_mode():
    mode = optimize.minimize(lambda w: -log_joint(w), np.zeros(2)).x
    steps = 1e-3 * np.eye(2)

    def bend(a, b):
        return sum(i * j * log_joint(mode + i * a + j * b) for i, j in product([1, -1], repeat=2))

    covariance = np.linalg.inv([[-bend(a, b) / 4e-6 for a in steps] for b in steps])
    found = DENSITY.laplace(BOTH, np.array([-4.0, 4.0]))
    np.testing.assert_allclose(found.mean, mode, atol=0.01)
    np.testing.assert_allclose(found.root @ found.root.T, covariance, atol=0.03)
    volume = np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    assert found.log_evidence == pytest.approx(log_joint(mode) + volume, abs=0.05)


def test_the_steps_reach_the_highest_elbo_which_is_below_the_evidence():
    nodes, weights = special.roots_hermitenorm(30)
    noise = np.array(list(product(nodes, nodes)))
    masses = np.outer(weights, weights).ravel() / (2 * np.pi)

    def root_of(x):
        return np.array([[np.exp(x[2]), x[4]], [0, np.exp(x[3])]])

    def elbo(x):
        entropy = x[2] + x[3] + np.log(2 * np.pi * np.e)
        return masses @ log_joint(x[:2] + noise @ root_of(x).T) + entropy

    best = optimize.minimize(lambda x: -elbo(x), np.zeros(5)).x
    found = DENSITY.maximise_elbo(DENSITY.laplace(BOTH, np.zeros(2)), 20)
    np.testing.assert_allclose(found.mean, best[:2], atol=0.01)
    np.testing.assert_allclose(found.root, root_of(best), atol=0.02)
    assert found.log_evidence == pytest.approx(elbo(best), abs=0.01)
    axis = np.arange(-6, 6, 0.1)
    evidence = special.logsumexp(log_joint(np.array(list(product(axis, axis))))) + np.log(0.01)
    assert 0 < evidence - found.log_evidence < 0.1


def regression(seed):
    """Noisy readings of eight weights. The first two are nearly one, and the last is always on."""
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(12, 8))
    design[:, 1] = design[:, 0] + 0.3 * rng.normal(size=12)
    readings = design @ [1.2, 0, 0.6, 0, 0, 0, 0, 0.5] + rng.normal(size=12)
    factor = Factor(design.T @ design, readings @ design, stats.norm.logpdf(readings).sum())
    inclusions = np.array([*[0.2] * 6, 0, 1])
    sets = np.array([(*active, 0, 1) for active in product([0, 1], repeat=6)])
    log_joints = stats.bernoulli.logpmf(sets, inclusions).sum(1) + [
        stats.multivariate_normal(cov=design * on @ design.T + np.eye(12)).logpdf(readings)
        for on in sets
    ]
    return RewardDensity(inclusions, factor, no_comparisons(8)), sets, log_joints


def presence(components, shares, size):
    return shares @ [np.isin(np.arange(size), each.columns) for each in components]


@pytest.mark.parametrize("seed", range(2))
def test_the_chain_visits_each_set_as_often_as_its_evidence_deserves(seed):
    density, sets, log_joints = regression(seed)
    components, shares, log_evidence = density.mixture(np.random.default_rng(0), chains=200)
    expected = special.softmax(log_joints) @ sets
    np.testing.assert_allclose(presence(components, shares, 8), expected, atol=0.04)
    assert log_evidence == pytest.approx(special.logsumexp(log_joints), abs=0.05)


def test_peaks_are_weighed_by_their_evidence():
    densities, _, log_joints = zip(regression(0), regression(1), strict=True)
    evidences = special.logsumexp(log_joints, axis=1)
    # The second peak is made three times as probable as the first.
    actions = densities[1].actions
    raised = actions._replace(constant=actions.constant + evidences[0] - evidences[1] + np.log(3))
    second = RewardDensity(densities[1].inclusions, raised, no_comparisons(8))
    mixture = mixture_of([densities[0], second], np.random.default_rng(0), 2)
    assert mixture.shares @ mixture.peaks == pytest.approx(0.75, abs=0.03)
    assert mixture.log_evidence == pytest.approx(evidences[0] + np.log(4), abs=0.15)


@pytest.mark.parametrize("size", [8, 46, 200])
def test_with_no_data_it_is_the_prior(size):
    density = RewardDensity(np.full(size, 2 / size), Factor.flat(size), no_comparisons(size))
    components, shares, log_evidence = density.mixture(np.random.default_rng(0))
    assert presence(components, shares, size).sum() == pytest.approx(2, abs=0.3)
    assert log_evidence == pytest.approx(0, abs=0.3)
    for each in components:
        assert not each.mean.any()
        np.testing.assert_allclose(each.root, np.eye(len(each.columns)))
