import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from qvirl.inference.laplace import fit_laplace

from qvirl import Elbo
from qvirl.inference.elbo import Correction, Objective, maximise_elbo
from qvirl.posterior.weights import GaussianWeights
from qvirl.support.progress import silent

STANDARD = GaussianWeights(np.zeros(2), np.eye(2))


class Gaussian(eqx.Module):
    mean: jax.Array
    covariance: jax.Array

    def __call__(self, weights, next_actions):
        offset = weights - self.mean
        return -offset @ jnp.linalg.solve(self.covariance, offset) / 2


class Quartic(eqx.Module):
    def __call__(self, weights, next_actions):
        return -jnp.sum(weights**4) / 4


def ascend(density, start=STANDARD, settings=Elbo("moments", 400, pairs=32, learning_rate=0.05)):
    return maximise_elbo(density, start, settings, np.random.default_rng(0), silent)


def test_a_gaussian_is_recovered_and_the_gain_is_the_kl():
    mean, covariance = np.array([1.0, -0.5]), np.array([[0.5, 0.3], [0.3, 1.5]])
    fitted, gain = ascend(Gaussian(jnp.asarray(mean), jnp.asarray(covariance)))
    np.testing.assert_allclose(fitted.mean, mean, atol=0.01)
    np.testing.assert_allclose(fitted.scale @ fitted.scale.T, covariance, atol=0.02)
    precision = np.linalg.inv(covariance)
    kl = (np.trace(precision) + mean @ precision @ mean - 2 + np.log(np.linalg.det(covariance))) / 2
    assert gain == pytest.approx(kl, abs=0.2)


@pytest.mark.slow
def test_a_runaway_ascent_is_never_scored_as_a_gain():
    # A noisy triangular factor is exponentially ill-conditioned.
    noise = jnp.asarray(np.random.default_rng(0).normal(size=(201, 200)), jnp.float32)
    objective = Objective(Quartic(), jnp.zeros(200), jnp.eye(200), "moments")
    wrecked, still = Correction(0 * noise[0], noise[1:]), Correction(0 * noise[0], 0 * noise[1:])
    assert -np.inf < objective(wrecked, noise[:4]) < objective(still, noise[:4])
    flat = Objective(
        Gaussian(jnp.zeros(200), 1e9 * jnp.eye(200)), jnp.zeros(200), jnp.eye(200), "moments"
    )
    entropy = np.trace(noise[1:]) + (noise[:4] ** 2).sum() / 8
    assert flat(wrecked, noise[:4]) == pytest.approx(float(entropy), abs=0.01)


def test_the_best_gaussian_for_a_quartic_is_found():
    # -3 sd^4 / 4 + log sd is greatest at sd^4 = 1/3.
    fitted, _ = ascend(Quartic())
    np.testing.assert_allclose(fitted.scale @ fitted.scale.T, np.eye(2) / 3**0.5, atol=0.03)


@pytest.mark.slow
def test_laplace_stops_at_the_mode_and_the_elbo_stays_near_it(model):
    density = model.density
    start = fit_laplace(density, silent)
    gradient = jax.jit(jax.grad(lambda w: density(w)))(start.mean.astype(np.float32))
    assert np.linalg.norm(start.scale.T @ np.asarray(gradient)) < 0.3

    fitted, gain = ascend(density, start, Elbo("moments"))
    assert gain > 0
    assert np.abs(np.linalg.solve(start.scale, fitted.mean - start.mean)).mean() < 0.5
