import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

from qvirl import Features
from qvirl.data.forms import Form
from qvirl.data.scaling import Scaling
from qvirl.data.units import Units
from qvirl.posterior.action_mixture import ActionMixture
from qvirl.q.landmarks import Landmarks
from qvirl.q.linear_q import QBasis
from qvirl.q.mixture import MixtureQ, output_count
from qvirl.q.q_network import MixtureQNetwork, QNetwork
from qvirl.q.quadratic import FullQ, SaturatingQ

BETA, EXACT = jnp.float32(6), jnp.zeros(2)
STATES = jnp.asarray(np.random.default_rng(0).normal(size=(5, 3)), jnp.float32)


def mixture(family, heights, peaks):
    def one(height, mu):
        return family.from_outputs(height, mu, jnp.log(jnp.array([9.0, 16.0])), jnp.array([0.3]))

    return MixtureQ.of(jax.vmap(one)(jnp.array(heights), jnp.array(peaks)), BETA)


def network(form, components):
    features, keys = Features(hidden=(8,)), jax.random.split(jax.random.key(0))
    policy = features.init(keys[0], 3, output_count(2, components))
    return QNetwork.init(policy, features.init(keys[1], 3, 1), np.array([9.0, 16.0]), form)


def on_grid(function):
    axis = np.linspace(-1.5, 1.5, 301, dtype=np.float32)
    points = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    return points, np.asarray(jax.jit(jax.vmap(function))(points), float), 1e-4


@pytest.mark.parametrize("form", [Form.SATURATING, Form.SQUASHED, Form.UNBOUNDED])
def test_with_one_component_it_is_the_quadratic_family(form):
    landmarks, single = Landmarks.spread_over(np.asarray(STATES), 2), network(form, 1)
    bases = (QBasis(each, landmarks) for each in (single, MixtureQNetwork.around(single, BETA, 1)))
    actions = jnp.array([[0.3, -0.2], [1, 0], [-1, 1], [0, 0], [0.9, 0.5]])

    @jax.jit
    def read(linear):
        weights = 0.3 * jax.random.normal(jax.random.key(1), (linear.edges[-1],))

        def everything(q, a):
            return q.value, q(a), q.peak, q.log_likelihood(a, BETA, EXACT + 0.01)

        return jax.vmap(everything)(linear(weights), actions)

    for ours, theirs in zip(*(read(basis(STATES)) for basis in bases), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("family", [FullQ, SaturatingQ])
def test_the_likelihood_is_boltzmann_by_quadrature(family):
    q, action = mixture(family, [0.0, 0.1], [[0.1, -0.4], [0.2, 0.3]]), jnp.array([0.3, -0.2])
    _, values, area = on_grid(lambda a: q(a))
    expected = BETA * q(action) - special.logsumexp(BETA * values) - np.log(area)
    assert q.log_likelihood(action, BETA, EXACT) == pytest.approx(float(expected), abs=1e-3)


@pytest.mark.parametrize(("gap", "shortfall"), [(0.0, 1e-4), (0.2, np.log(2) / 6), (0.8, 1e-4)])
def test_the_value_is_the_maximum_and_the_peak_no_average(gap, shortfall):
    q = mixture(SaturatingQ, [0.0, 0.05], [[0, -gap / 2], [0, gap / 2]])
    assert -1e-6 <= on_grid(lambda a: q(a))[1].max() - q.value < shortfall
    assert q.peak.tolist() == pytest.approx([0, gap / 2])


@pytest.mark.slow
def test_a_small_change_of_weights_is_one_of_the_last_layer():
    net = MixtureQNetwork.around(network(Form.SQUASHED, 3), BETA, 3)
    linear = QBasis(net, Landmarks.spread_over(np.asarray(STATES), 0))(STATES)
    change = 1e-3 * np.random.default_rng(1).normal(size=(9, 8)).astype(np.float32)
    weights = (
        jnp.zeros(linear.edges[-1]).at[linear.edges[1] : linear.edges[9]].set(change.T.ravel())
    )
    last = jnp.vstack([net.policy.last_layer, net.policy.network.biases[-1]]) + change
    moved = MixtureQNetwork(**vars(net) | {"policy": net.policy.with_last_layer(last)})

    def policy(qs):
        return jax.vmap(lambda q: q.log_likelihood(jnp.array([0.3, -0.2]), BETA, EXACT))(qs)

    before = policy(net(STATES))
    np.testing.assert_allclose(
        policy(linear(weights)) - before, policy(moved(STATES)) - before, rtol=0.1
    )


def test_the_experts_action_by_quadrature():
    q = mixture(FullQ, [0.0, 0.1], [[0.1, -0.4], [0.2, 0.3]])
    points, values, area = on_grid(lambda a: q(a))
    masses, units = (
        special.softmax(6 * values),
        Units(None, Scaling(np.ones(2), 2 * np.ones(2)), None),
    )
    points, expert = (
        1 + 2 * points,
        ActionMixture.boltzmann(jax.tree.map(lambda x: x[None], q), 6, units),
    )
    mean, variance = expert.moments()
    np.testing.assert_allclose(mean[0], masses @ points, atol=1e-3)
    np.testing.assert_allclose(variance[0], masses @ (points - mean) ** 2, atol=1e-3)
    for edge, share in zip(expert.interval(0.6), (0.2, 0.8), strict=True):
        np.testing.assert_allclose(masses @ (points < edge), share, atol=0.015)
    likeliest = masses.argmax()
    density = np.log(masses[likeliest] / (4 * area))
    assert expert.log_prob(points[None, likeliest]) == pytest.approx(density, abs=1e-3)
    assert expert.weights[0] == pytest.approx(special.softmax([0, 0.6]), abs=1e-5)
