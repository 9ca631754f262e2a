import numpy as np
import pytest

from qvirl import FeaturePrior, GPPrior, InputError, LinearKernel, QuadraticMean, RBFKernel
from qvirl.reward.basis import KernelFeatures, RewardBasis
from qvirl.reward.terms import Terms

INPUTS, POINTS = np.random.default_rng(0).normal(size=(2, 40, 2))
PRIOR = GPPrior(QuadraticMean(1, 2, 3), RBFKernel(0.7, 1.5))


def test_the_features_are_the_kernels_best_approximation_of_their_rank():
    features, mean = KernelFeatures.of(PRIOR, INPUTS, 5, size=2.0)(INPUTS, 1)
    left, sizes, right = np.linalg.svd(4 * PRIOR.covariance(INPUTS, INPUTS))
    np.testing.assert_allclose(features @ features.T, (left * sizes)[:, :5] @ right[:5], atol=1e-9)
    np.testing.assert_allclose(mean, 1 - INPUTS**2 @ [1, 1.5])


def test_what_they_leave_out_is_a_covariance_that_makes_up_the_prior():
    smooth, points = KernelFeatures.of(PRIOR, INPUTS, 5, size=2.0), 2 * POINTS
    features = smooth(points, 1)[0]
    assert np.linalg.eigvalsh(smooth.left_out_covariance(points, features)).min() > -1e-9
    total = smooth.left_out_variance(points, features) + (features**2).sum(1)
    np.testing.assert_allclose(total, 1.4**2)


def test_a_kernel_of_finite_rank_has_that_many_features_and_leaves_nothing_out():
    smooth = KernelFeatures.of(GPPrior(kernel=LinearKernel(3.0)), INPUTS, 30)
    features = smooth(POINTS, 1)[0]
    assert features.shape == (40, 2)
    np.testing.assert_allclose(features @ features.T, 9 * POINTS @ POINTS.T, atol=1e-9)


@pytest.mark.parametrize("kernel", [lambda a, b: -a @ b.T, lambda a, b: a[:, :1] + 0 * b[:, 0]])
def test_an_impossible_kernel_is_refused(kernel):
    with pytest.raises(InputError, match="positive semi-definite"):
        KernelFeatures.of(GPPrior(kernel=kernel), INPUTS, 5)


def test_standard_normal_weights_give_the_users_prior():
    prior = FeaturePrior(lambda s, a: np.hstack([s, s * a]), mean=[1, -2], sd=[3, 0.5])
    basis = RewardBasis(1, INPUTS, prior.sized_for(INPUTS, 1), None)
    assert basis.at(np.array([[2.0, 5.0]])).tolist() == [[6, 5, -18]]


def test_the_terms_are_standard_and_bounded_and_ignore_what_never_varies(steering):
    steps = steering(3000, 0.5)
    steps = steps.replace(observations=steps.observations * [50, 0] + 7)
    terms = Terms.of(steps, [steps])
    features = terms(steps.observations, steps.actions)
    assert not features[:, [1, 5]].any()
    assert (features[:, -1] == 1).all()
    np.testing.assert_allclose(features[:, :-1].mean(0), 0, atol=0.08)
    np.testing.assert_allclose(features[:, [0, 2, 3]].std(0), 1, atol=0.06)
    assert np.abs(terms(np.full((1, 2), 1e6), np.zeros((1, 2)))).max() <= 12
    near = terms.centre + 0.3 * np.where(np.isfinite(terms.spread), terms.spread, 0)
    offsets, found = near - terms.centre, terms(near[None, :2], near[None, 2:])[0]
    expected = terms.per_user_unit[:8] * np.append(offsets, offsets**2)
    np.testing.assert_allclose(
        found[:8] + np.array([0, 0, 0, 0, 1, 0, 1, 1]) / 2, expected, atol=1e-3
    )


def test_effort_is_the_actions_squares_together_and_comes_before_the_constant():
    terms = Terms(np.zeros(5), np.array([1, 10, 10, 10, 10.0]), efforts=4)
    features = terms(np.array([[3.0]]), np.array([[2.0, -2, 0, 0]]))[0]
    named = dict(zip(terms.names("sabcd"), features, strict=True))
    assert named["effort"] == pytest.approx((0.04 + 0.04 - 4) / 2 / 2, abs=1e-4)
    assert named["alive"] == 1
