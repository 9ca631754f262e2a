import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from qvirl.q.evaluation_set import EvaluationSet

from qvirl import Transitions
from qvirl.q.family import implied_reward
from qvirl.q.linear_q import LinearQ
from qvirl.q.quadratic import FullQ


@pytest.fixture
def weights(model):
    size = len(model.density.prior.weight_mean)
    return jnp.asarray(np.random.default_rng(0).normal(0, 0.02, size), jnp.float32)


@pytest.mark.parametrize(
    ("terminated", "truncated", "reward"), [(0, 0, 1.2), (0, 1, 1.2), (1, 0, 3), (1, 1, 3)]
)
def test_only_a_termination_ends_the_value(terminated, truncated, reward):
    step = Transitions([[0]], [[0]], [[0]], [terminated], [truncated])
    discounts = EvaluationSet.of(step, 0.9, None).discounts
    assert implied_reward(3.0, 2.0, discounts[0]) == pytest.approx(reward)


def test_the_structured_jacobian_is_the_full_one(model, weights):
    prior = model.density.prior
    expected = jax.jit(jax.jacfwd(lambda w: prior.whitened(w)))(weights)
    np.testing.assert_allclose(prior.linearise(weights).jacobian, expected, atol=2e-3, rtol=1e-3)


def test_the_volume_slope_is_that_of_the_log_determinant(model, weights):
    prior = model.density.prior
    # This step is too short to cross a bound or change a best action.
    root = np.linalg.cholesky(prior.linearise(weights).precision)
    step = np.linalg.solve(root.T, np.random.default_rng(1).normal(0, 0.002, len(weights)))
    above, below = (
        np.linalg.slogdet(prior.linearise(weights + np.float32(s)).precision)[1] / 2
        for s in (step, -step)
    )
    assert prior.volume_slope(weights) @ step == pytest.approx(
        (above - below) / 2, rel=0.05, abs=2e-5
    )


def test_max_mean_agrees_at_the_mean_and_is_lower_elsewhere(model, weights):
    prior = model.density.prior
    peaks = jax.vmap(lambda q: q.peak)(prior.next_q(weights))
    rewards = eqx.filter_jit(type(prior).rewards)
    np.testing.assert_allclose(rewards(prior, weights, peaks), rewards(prior, weights), atol=1e-4)
    excess = rewards(prior, -20 * weights, peaks) - rewards(prior, -20 * weights)
    assert excess.min() > -1e-4
    assert excess.max() > 1e-2


def test_the_moments_of_v_match_their_closed_forms():
    # Two states, one action, P = 4, so e = 2 g: E V = V0 + S / 2, Cov V = Cov c + Cov(e)^2 / 2.
    features = jnp.array([[1.0, 0.0], [0.6, 0.8]])
    base = FullQ(jnp.array([1.0, 2.0]), jnp.full((2, 1, 1), 2.0), jnp.zeros((2, 1)))
    q = LinearQ(base, features, features, shift_gains=jnp.ones((2, 1)), bend_count=1)
    draws = np.random.default_rng(0).normal(size=(400_000, 5)) * [0.3, 0.3, 0.5, 0.5, 0]
    values = jax.vmap(lambda w: q(w).value)(draws.astype(np.float32))
    overlap = np.array([[1, 0.6], [0.6, 1]])
    np.testing.assert_allclose(values.mean(0), [1.5, 2.5], atol=0.01)
    np.testing.assert_allclose(np.cov(values.T), 0.09 * overlap + overlap**2 / 2, atol=0.01)
