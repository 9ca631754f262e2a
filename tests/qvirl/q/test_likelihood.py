import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qvirl.q.discrete import DiscreteQ
from qvirl.q.family import log_likelihoods
from qvirl.q.likelihood import BLOCK, Likelihood
from qvirl.q.linear_q import LinearQ
from qvirl.q.quadratic import SaturatingQ, TruncatedQ


def made_up(family, count=70, bends=2):
    """A likelihood with random features, and weights at which every curvature stays positive."""
    rng = np.random.default_rng(0)

    def normal(sd, *shape):
        return rng.normal(0, sd, shape).astype(np.float32)

    if family is DiscreteQ:
        base, bends = jax.vmap(family.from_outputs)(normal(1, count), normal(1, count, 3)), 0
        actions = np.eye(3, dtype=np.float32)[rng.integers(3, size=count)]
    else:
        outputs = normal(1, count), normal(0.3, count, 2), 1 + normal(0.3, count, 2)
        base = jax.vmap(family.from_outputs)(*outputs, np.zeros((count, 1), np.float32))
        actions = normal(0.6, count, 2).clip(-1, 1)
    features = normal(1, count, 2), normal(1, count, 3), 1 + normal(0.2, count, 2)
    q = LinearQ(jax.device_get(base), *features, normal(1, count, 2), bends)
    likelihood = Likelihood(q, actions, np.zeros(actions.shape[1], np.float32))
    return likelihood, rng.normal(0, 0.04, q.edges[-1])


def whole(likelihood):
    q, actions, misfit = likelihood.q, likelihood.actions, likelihood.misfit
    return lambda w: log_likelihoods(q(w), actions, jnp.float32(1), misfit).sum()


@pytest.mark.parametrize(
    ("family", "bends"),
    [
        *[(TruncatedQ, 2), (DiscreteQ, 0)],
        pytest.param(TruncatedQ, 3, marks=pytest.mark.slow),
        pytest.param(SaturatingQ, 2, marks=pytest.mark.slow),
    ],
)
def test_one_draw_gives_taylors_expansion(family, bends):
    likelihood, theta = made_up(family, bends=bends)
    expansion = likelihood.expand(theta[None])
    assert expansion.value == pytest.approx(float(jax.jit(whole(likelihood))(theta)), rel=1e-5)
    assert likelihood.terms(theta).sum() == pytest.approx(expansion.value)
    steps = 1e-2 * np.eye(len(theta))
    pairs = [[likelihood.expand((theta + sign * step)[None]) for sign in (1, -1)] for step in steps]
    slopes = [(above.value - below.value) / 0.02 for above, below in pairs]
    hessian = np.array([(above.gradient - below.gradient) / 0.02 for above, below in pairs])
    np.testing.assert_allclose(expansion.gradient, slopes, atol=0.02)
    size = np.abs(hessian).max()
    if family is SaturatingQ or bends == 3:
        # Censored and coupled entries are not log-concave, and such curvature is reflected.
        for each in expansion.information, expansion.information + hessian:
            assert np.linalg.eigvalsh(each).min() > -2e-3 * size
    else:
        np.testing.assert_allclose(expansion.information, -hessian, atol=3e-3 * size)


def test_several_draws_give_the_quadratic_with_their_mean_value_slope_and_curvature():
    likelihood, theta = made_up(TruncatedQ)
    draws = theta + np.random.default_rng(1).normal(0, 0.04, (6, len(theta)))
    expansion, each = likelihood.expand(draws), [likelihood.expand(draw[None]) for draw in draws]
    values = [x.value for x in each]
    assert np.mean([expansion(draw) for draw in draws]) == pytest.approx(np.mean(values))
    np.testing.assert_allclose(expansion.gradient, np.mean([x.gradient for x in each], 0))
    informations = np.mean([x.information for x in each], 0)
    np.testing.assert_allclose(expansion.information, informations, atol=0.05)


def test_a_share_of_the_way_between_two_expansions_is_their_weighted_mean():
    likelihood, theta = made_up(TruncatedQ)
    first, second = likelihood.expand(theta[None]), likelihood.expand(-theta[None])
    point = np.random.default_rng(1).normal(size=len(theta))
    expected = 0.7 * first(point) + 0.3 * second(point)
    assert first.towards(second, 0.3)(point) == pytest.approx(expected)


def test_no_demonstrations_say_nothing():
    likelihood, theta = made_up(TruncatedQ)
    expansion = Likelihood(
        *jax.tree.map(lambda x: x[:0], (likelihood.q, likelihood.actions)), likelihood.misfit
    ).expand(theta[None])
    assert not any(np.any(part) for part in expansion[1:])


@pytest.mark.slow
@pytest.mark.parametrize("count", [2 * BLOCK, 2 * BLOCK + 70])
def test_blocks_add_up_to_the_whole(count):
    likelihood, theta = made_up(DiscreteQ, count)
    value, gradient = jax.jit(jax.value_and_grad(lambda w: likelihood(w)))(theta)
    expected, slope = jax.jit(jax.value_and_grad(whole(likelihood)))(theta)
    assert float(value) == pytest.approx(float(expected), rel=1e-4)
    for found in gradient, likelihood.expand(theta[None]).gradient:
        np.testing.assert_allclose(found, slope, atol=1e-4 * np.abs(slope).max())


@pytest.mark.slow
def test_the_gradient_needs_no_memory_of_the_datas_size():
    def scratch_bytes(count):
        likelihood, theta = made_up(SaturatingQ, count)
        gradient = jax.jit(jax.grad(lambda w, likelihood: likelihood(w)))
        return gradient.lower(theta, likelihood).compile().memory_analysis().temp_size_in_bytes

    assert scratch_bytes(40 * BLOCK) < 1.1 * scratch_bytes(4 * BLOCK)
