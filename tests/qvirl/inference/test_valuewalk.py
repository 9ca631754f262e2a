import jax
import numpy as np
import pytest
from qvirl.inference.laplace import fit_laplace

from qvirl.inference.valuewalk import CollapsedDensity
from qvirl.support.arrays import to_device
from qvirl.support.progress import silent


@pytest.fixture(scope="module")
def target(model):
    return CollapsedDensity.about(model.density, fit_laplace(model.density, silent))


def test_the_lifts_are_integrated_out_exactly(target):
    # Given the rest, the density must be the very Gaussian from which the lifts are drawn.
    rng, lifts = np.random.default_rng(0), len(target.lift_offset)
    weights = target.weights(to_device(rng.normal(size=len(target.scale))))
    noise = rng.normal(size=(3, lifts))
    moves = np.pad(
        np.vstack([0 * noise[:1], noise]) @ target.lift_scale.T, [(0, 0), (0, len(target.scale))]
    )
    values = jax.jit(jax.vmap(lambda w: target.density(w, target.next_actions)))(weights + moves)
    np.testing.assert_allclose(values[0] - values[1:], (noise**2).sum(1) / 2, atol=0.05)


def test_the_gradient_is_that_of_the_marginal(target):
    position, direction = to_device(np.random.default_rng(0).normal(size=(2, len(target.scale))))
    guide = jax.jit(jax.value_and_grad(lambda position: target.guide(position)))
    slope = (guide(position + 0.02 * direction)[0] - guide(position - 0.02 * direction)[0]) / 0.04
    assert guide(position)[1] @ direction == pytest.approx(float(slope), rel=0.02, abs=0.1)
