import jax.numpy as jnp
import numpy as np
import pytest

from qvirl import FeaturePrior, GPPrior, InputError, LinearKernel, QuadraticMean, RBFKernel
from qvirl.posterior.callables import with_callables, without_callables
from qvirl.reward.basis import KernelFeatures, RewardBasis
from qvirl.reward.kernels import MaternKernel

Z = np.array([[0.0, 0.0], [1.0, 2.0], [-1.0, 0.5]])


def test_built_in_parts_by_hand():
    assert RBFKernel(2.0, [1, 2])(Z, Z)[0, 1] == pytest.approx(4 * np.exp(-1))
    assert MaternKernel(np.array([0.5, np.inf]))(Z, Z)[0, 1] == pytest.approx(3 * np.exp(-2))
    assert LinearKernel(3.0)(Z, Z)[1, 1] == pytest.approx(45)
    assert GPPrior(QuadraticMean(1, 2, 3)).mean_at(Z, 1)[1] == pytest.approx(1 - 1 - 6)


@pytest.mark.parametrize(
    "kernel", [RBFKernel(2.0, [1, 2]), LinearKernel(0.7), MaternKernel(np.array([0.7, np.inf]))]
)
def test_drawn_functions_have_the_kernel_as_covariance(kernel):
    rng = np.random.default_rng(0)
    draws = np.array([kernel.draw(rng, 2)(Z) for _ in range(3000)])
    np.testing.assert_allclose(np.cov(draws.T), kernel(Z, Z), atol=0.075 * kernel(Z, Z).max())


def test_a_jax_kernel_is_evaluated_in_float64():
    prior = GPPrior(kernel=lambda a, b: jnp.asarray(a) @ jnp.asarray(b).T + 1e-12)
    assert prior.variance_at(Z)[1] - 5 == pytest.approx(1e-12, rel=0.01, abs=0)


@pytest.mark.parametrize(
    ("mean", "message"),
    [(lambda s, a: s, r"mean must return shape \(3,\)"), (lambda s, a: np.nan * s[:, 0], "NaN")],
)
def test_a_bad_mean_is_named(mean, message):
    with pytest.raises(InputError, match=message):
        GPPrior(mean).mean_at(Z, 1)


def test_a_lengthscale_of_the_wrong_size_is_named():
    with pytest.raises(InputError, match="lengthscale must be one number, or 2"):
        RBFKernel(1.0, [1, 2, 3])(Z, Z)


def test_smoothness_multiplies_the_chosen_lengths_and_no_others():
    prior = GPPrior(kernel=RBFKernel(smoothness=3.0)).with_default_lengthscale([1.0, 2.0])
    assert prior.covariance(Z, Z)[0, 1] == pytest.approx(np.exp(-1 / 9))
    with pytest.raises(InputError, match="a lengthscale or a smoothness, not both"):
        RBFKernel(1.0, 2.0, smoothness=3.0)


def test_a_smoother_prior_can_be_passed_again_to_a_saved_posterior():
    prior = GPPrior(lambda s, a: s[:, 0], RBFKernel(smoothness=3.0))
    features = KernelFeatures.of(prior.with_default_lengthscale([1.0, 2.0]), Z, 2)
    fitted = RewardBasis(1, Z, None, features)
    assert with_callables(without_callables(fitted), prior).at(Z) == pytest.approx(fitted.at(Z))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": [1, 2]}, "features must be a function"),
        ({"features": lambda s, a: s[:, 0]}, r"must return shape \(n, k\)"),
        ({"features": lambda s, a: np.nan * s}, "features has 3 NaN"),
        ({"names": ["x", "x"]}, "distinct names"),
        ({"names": ["x"]}, "2 features, but names has shape"),
        ({"sd": [1, 2, 3]}, "2 features, but sd has shape"),
        ({"sd": -1}, "sd must be positive"),
    ],
)
def test_a_bad_feature_prior_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        FeaturePrior(**{"features": lambda s, a: np.hstack([s, a])} | arguments).sized_for(Z, 1)
