from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qvirl.q.family import log_likelihoods
from qvirl.q.likelihood import BLOCK


@pytest.fixture
def weights(model):
    size = len(model.density.prior.weight_mean)
    return jnp.asarray(np.random.default_rng(0).normal(0, 0.02, size), jnp.float32)


def with_rows(likelihood, rows):
    q, actions = jax.tree.map(lambda x: x[rows], (likelihood.q, likelihood.actions))
    return replace(likelihood, q=q, actions=actions)


def whole(model, rows):
    """The likelihood in one piece, with the lifts left in."""
    likelihood, demos = model.density.likelihood, model.problem.demos
    q, actions = model.basis(demos.states(rows)), demos.actions[rows]
    return lambda w: log_likelihoods(q(w), actions, likelihood.beta, likelihood.misfit).sum()


@pytest.mark.slow
@pytest.mark.parametrize("count", [70, 2 * BLOCK, 2 * BLOCK + 70])
def test_blocks_add_up_to_the_whole(model, weights, count):
    rows = np.random.default_rng(0).integers(len(model.problem.demos), size=count)
    likelihood = with_rows(model.density.likelihood, rows)
    value, gradient = jax.jit(jax.value_and_grad(lambda w: likelihood(w)))(weights)
    expected, slope = jax.jit(jax.value_and_grad(whole(model, rows)))(weights)
    assert float(value) == pytest.approx(float(expected), rel=1e-4)
    np.testing.assert_allclose(gradient, slope, atol=1e-4 * np.abs(slope).max())


def test_the_information_is_the_hessian_made_positive(model, weights):
    hessian = np.asarray(jax.jit(jax.hessian(whole(model, slice(None))))(weights), float)
    information = model.density.likelihood.information(weights)
    size = np.abs(hessian).max()
    assert np.linalg.eigvalsh(information).min() > -1e-6 * size
    assert np.linalg.eigvalsh(information + hessian).min() > -1e-4 * size
    shifts = np.ix_(*[model.density.prior.q.shift_weights().ravel()] * 2)
    np.testing.assert_allclose(information[shifts], -hessian[shifts], atol=0.03 * size)


def test_the_information_adds_up_over_blocks(model, weights, monkeypatch):
    expected = model.density.likelihood.information(weights)
    monkeypatch.setattr("qvirl.q.likelihood.BLOCK", 30)
    np.testing.assert_allclose(model.density.likelihood.information(weights), expected, atol=0.01)


@pytest.mark.slow
def test_the_gradient_needs_no_memory_of_the_datas_size(model, weights):
    def scratch_bytes(count):
        likelihood = with_rows(model.density.likelihood, np.zeros(count, int))
        gradient = jax.jit(jax.grad(lambda w, likelihood: likelihood(w)))
        return gradient.lower(weights, likelihood).compile().memory_analysis().temp_size_in_bytes

    assert scratch_bytes(40 * BLOCK) < 1.1 * scratch_bytes(4 * BLOCK)
