import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from qvirl.q.quadratic import FullQ, SaturatingQ, TruncatedQ, log_normal_cdf

EXACT = jnp.zeros(2)
BETA = 3.0


def make(family, mu=(0.3, -0.2)):
    return family.from_outputs(1.5, jnp.array(mu), jnp.log(jnp.array([4.0, 9.0])), jnp.array([0.5]))


def grid(limit, points=401):
    axis = np.linspace(-limit, limit, points, dtype=np.float32)
    return np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2), (axis[1] - axis[0]) ** 2


def test_the_full_form_by_hand():
    q = make(FullQ)  # L = [[2, 0], [1.5, 3]]
    np.testing.assert_allclose(q.curvature, [[4, 3], [3, 11.25]], rtol=1e-6)
    np.testing.assert_allclose(q.location, [0.3, -0.2], rtol=1e-6)
    assert q(jnp.array([1.3, 0.8])) == pytest.approx(1.5 - (4 + 6 + 11.25) / 2)


def test_the_saturating_form_by_hand():
    q = make(SaturatingQ, mu=(2.0, 0.0))
    assert q.peak.tolist() == [1, 0]
    assert q(q.peak) == 1.5
    assert q(jnp.array([0.0, 1.0])) == pytest.approx(1.5 - 4 * (4 - 1) / 2 - 9 / 2)


@pytest.mark.parametrize("family", [FullQ, SaturatingQ])
def test_the_likelihood_is_boltzmann_by_quadrature(family):
    q, action = make(family), jnp.array([0.6, -0.5])
    actions, cell = grid(3)
    normaliser = special.logsumexp(BETA * jax.vmap(q)(actions)) + np.log(cell)
    expected = BETA * q(action) - normaliser
    assert q.log_likelihood(action, BETA, EXACT) == pytest.approx(float(expected), abs=1e-3)


def test_the_censored_likelihood_sums_to_one():
    q = SaturatingQ(jnp.zeros(()), jnp.array([0.9]), jnp.array([0.4]))

    @jax.jit
    def density(action):
        return jnp.exp(q.log_likelihood(jnp.array([action]), BETA, EXACT[:1]))

    assert density(1.0) == pytest.approx(stats.norm.sf(1, 0.9, 1.2**-0.5), rel=1e-5)
    inside = integrate.quad(density, -1, 1, epsabs=1e-5)[0]
    assert inside + density(-1.0) + density(1.0) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("family", [FullQ, SaturatingQ])
def test_the_misfit_term_is_an_expectation_over_errors_in_mu(family):
    misfit, action = jnp.array([0.04, 0.01]), jnp.array([0.6, -0.5])
    errors = np.random.default_rng(0).normal(size=(50_000, 2)) * np.sqrt(misfit)
    terms = jax.vmap(lambda e: make(family, e + EXACT).log_likelihood(action, BETA, EXACT))(
        np.vstack([errors, -errors]).astype(np.float32)
    )
    closed_form = make(family, (0.0, 0.0)).log_likelihood(action, BETA, misfit)
    assert closed_form == pytest.approx(float(terms.mean()), abs=0.01)


@pytest.mark.parametrize(
    ("family", "mu", "limit"),
    [(FullQ, (0.3, -0.2), 4), (SaturatingQ, (0.3, -0.2), 1), (SaturatingQ, (1.4, -3.0), 1)],
)
@given(
    lift=st.floats(-2, 2),
    shift=st.tuples(*[st.floats(-1, 1)] * 2),
    bend=st.tuples(*[st.floats(-0.3, 1)] * 2),
)
def test_a_perturbed_q_is_linear_in_the_weights_and_knows_its_maximum(
    family, mu, limit, lift, shift, bend
):
    q, (actions, _) = make(family, mu), grid(limit)
    perturbed = q.perturb(jnp.array([lift, *shift, *bend]))
    offsets, curvature = actions - np.asarray(q.peak), np.asarray(q.curvature)
    x = offsets @ np.linalg.cholesky(curvature)
    expected = (
        np.asarray(jax.vmap(q)(actions)) + lift + offsets @ curvature @ shift - x**2 @ bend / 2
    )

    np.testing.assert_allclose(jax.vmap(perturbed)(actions), expected, atol=2e-3, rtol=1e-4)
    assert perturbed.value == pytest.approx(expected.max(), abs=5e-3)
    np.testing.assert_allclose(perturbed.peak, actions[expected.argmax()], atol=0.03)


@pytest.mark.parametrize("family", [FullQ, SaturatingQ])
def test_no_bend_makes_the_curvature_negative(family):
    perturbed = make(family).perturb(jnp.array([0, 1, 1, -50.0, -50.0]))
    assert np.linalg.eigvalsh(perturbed.curvature).min() > 0
    assert np.isfinite(perturbed.value)


def test_a_coupled_perturbation_adds_its_matrix_to_the_curvature():
    rng = np.random.default_rng(0)
    q = FullQ.from_outputs(1.5, *jnp.asarray(rng.normal(0, 0.5, (3, 3)), jnp.float32))
    shift, actions = np.array([0.3, -0.5, 0.2]), rng.normal(size=(20, 3))
    change = np.array([[0.5, 0.3, -0.2], [0.3, 0.1, 0.25], [-0.2, 0.25, 0.8]])
    perturbation = jnp.array([0.7, *shift, *np.diag(change), *change[np.tril_indices(3, -1)]])
    offsets, factor = actions - np.asarray(q.location), np.asarray(q.factor)
    x = offsets @ factor
    expected = 2.2 + x @ factor.T @ shift - np.sum(x @ (np.eye(3) + change) * x, axis=1) / 2
    values = jax.jit(jax.vmap(lambda a: q.perturb(perturbation)(a)))(actions)
    np.testing.assert_allclose(values, expected, atol=1e-4)


@pytest.mark.parametrize("mu", [(0.3, -0.2), (1.4, -0.9), (-9.0, 30.0)])
def test_the_truncated_likelihood_matches_scipy(mu):
    q = TruncatedQ.from_outputs(0.0, jnp.array(mu), jnp.log(jnp.array([4.0, 0.5])), jnp.zeros(1))
    action, sd = np.array([-0.6, 0.9]), (BETA * np.array([4, 0.5])) ** -0.5
    edges = (np.array([[-1], [1]]) - mu) / sd
    expected = stats.truncnorm.logpdf(action, *edges, mu, sd).sum()
    assert q.log_likelihood(action, BETA, EXACT) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("mu", [(0.3, -0.2), (1.4, -0.9)])
def test_the_coupled_truncated_likelihood_sums_to_one_over_the_box(mu):
    q, (actions, cell) = make(TruncatedQ, mu), grid(1 - 1 / 401)
    logs = jax.jit(jax.vmap(lambda a: q.log_likelihood(a, BETA, EXACT)))(actions)
    assert np.exp(logs).sum() * cell == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("family", "least_bend", "coupling"), [(SaturatingQ, -2, 0), (FullQ, -2, 0), (FullQ, 0, 0.6)]
)
def test_the_greedy_action_is_the_best_on_a_grid_even_where_q_is_not_concave(
    family, least_bend, coupling
):
    q, rng = family.from_outputs(0.0, EXACT, EXACT, jnp.zeros(1)), np.random.default_rng(0)
    drawn = rng.uniform([-2, -2, *[least_bend] * 2, -coupling], [2, 2, 2, 2, coupling], (200, 5))
    low, high = jnp.array([-1, -0.5]), jnp.array([0.8, 1])
    perturbations = np.pad(drawn[:, : 5 if family is FullQ else 4], [(0, 0), (1, 0)])
    found = np.asarray(jax.jit(jax.vmap(lambda p: q.greedy(p, low, high)))(perturbations))

    def terms(a):
        return np.column_stack([a, -(a**2) / 2, -a.prod(1)])

    weights, actions = drawn + np.array([0, 0, 1, 1, 0]), grid(1, 101)[0].clip(low, high)
    assert ((low <= found) & (found <= high)).all()
    assert ((weights @ terms(actions).T).max(1) - (weights * terms(found)).sum(1)).max() < 1e-3


def test_the_log_cdf_and_its_derivatives_hold_far_into_the_tail():
    z = np.array([-1e6, -1e3, -30, -7.001, -6.999, -1, 0, 3, 40], np.float32)
    np.testing.assert_allclose(log_normal_cdf(z), special.log_ndtr(z), rtol=1e-5, atol=1e-6)
    hazard = np.sqrt(2 / np.pi) / special.erfcx(-z[:-1].astype(float) / np.sqrt(2))
    np.testing.assert_allclose(jax.vmap(jax.grad(log_normal_cdf))(z)[:-1], hazard, rtol=1e-4)
    second = jax.vmap(jax.grad(jax.grad(log_normal_cdf)))(z)
    assert ((second >= -1.001) & (second <= 0)).all()
