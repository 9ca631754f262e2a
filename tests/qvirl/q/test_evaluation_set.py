import numpy as np
import pytest
from qvirl.q.evaluation_set import choose_sets
from qvirl.q.factorised_prior import FactorisedPrior, remainder_covariance
from scipy import stats

from qvirl import GPPrior, InputError, QuadraticMean, RBFKernel
from qvirl.q.landmarks import Landmarks

PRIOR = GPPrior(QuadraticMean(1, 2, 3), RBFKernel(0.7, 1.5))


@pytest.mark.parametrize(
    ("demos", "aux", "demo_counts"),
    [(100, 200, [30] * 3), (10, 200, [10] * 2), (200, 20, [70] * 2), (20, 30, [20]), (0, 0, [0])],
)
def test_sets_mix_the_data_and_repeat_nothing_within_one(steering, demos, aux, demo_counts):
    marked = steering(demos, 0.1).replace(truncated=np.ones(demos))
    sets = choose_sets(marked, steering(aux, 1, seed=1), 90, np.random.default_rng(0))
    assert [chosen.truncated.sum() for chosen in sets] == demo_counts
    assert {len(np.unique(chosen.inputs, axis=0)) for chosen in sets} == {min(90, demos + aux)}


def test_the_density_and_the_whitener_match_scipy(steering):
    steps = steering(12, 0.5)
    z, rewards = steps.inputs, np.linspace(-1, 1, 12)
    covariance = PRIOR.covariance(z, z) + 0.05 * np.eye(12)
    expected = stats.multivariate_normal(PRIOR.mean_at(z, 2), covariance).logpdf(rewards)
    factorised = FactorisedPrior.at(PRIOR, steps)
    assert factorised.log_density(rewards, 0.05) == pytest.approx(expected, rel=1e-5)
    whitener = factorised.whitener(0.05, np.zeros((12, 2)))
    np.testing.assert_allclose(whitener @ covariance @ whitener.T, np.eye(12), atol=1e-9)


def test_the_remainder_matches_simulated_curvatures():
    rng = np.random.default_rng(0)
    x, points = rng.normal(size=(4, 2)), rng.normal(size=(4, 1))
    correlation = RBFKernel(1.0, 1.0)(points, points)
    entries = rng.multivariate_normal(np.zeros(4), correlation, (200_000, 2, 2))
    lengths = (x**2).sum(1)
    average_trace = np.einsum("diim,m->d", entries, lengths / lengths.sum())
    draws = np.einsum("mi,dijm,mj->dm", x, entries, x) - np.outer(average_trace / 2, lengths)
    np.testing.assert_allclose(
        remainder_covariance(correlation, x), np.cov(draws.T), atol=0.01, rtol=0.02
    )


@pytest.mark.parametrize("kernel", [lambda a, b: -a @ b.T, lambda a, b: a[:, :1] + 0 * b[:, 0]])
def test_an_impossible_kernel_is_refused(steering, kernel):
    with pytest.raises(InputError, match="positive semi-definite"):
        FactorisedPrior.at(GPPrior(kernel=kernel), steering(5, 0.5))


def test_landmarks_reproduce_their_kernel_and_skip_repeated_states():
    states = np.random.default_rng(0).uniform(-1, 1, (30, 2)).astype(np.float32)
    landmarks = Landmarks.spread_over(np.tile(states, (2, 1)), 40)
    assert len(landmarks.centres) == 30
    phi = np.asarray(landmarks(states))
    np.testing.assert_allclose(phi @ phi.T, RBFKernel(1, 2**0.5)(states, states), atol=1e-3)
