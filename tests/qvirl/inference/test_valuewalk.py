"""ValueWalk's density, where the likelihood is quadratic and so every answer is known."""

from itertools import product
from types import SimpleNamespace

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy import special

from qvirl import Nuts
from qvirl.inference.chains import draw_until_mixed
from qvirl.inference.components import RewardDensity
from qvirl.inference.link import Link
from qvirl.inference.model import Mixture
from qvirl.inference.solved_q import SolvedQ
from qvirl.inference.valuewalk import Density
from qvirl.reward.comparison import Comparisons
from qvirl.support.arrays import to_device
from qvirl.support.progress import silent

# Two peaks, each with and without the first weight.
PEAKS, SETS = zip(*product([0, 1], [np.array([1]), np.array([0, 1])]), strict=True)
NONE = Comparisons.of(np.empty((0, 3)), 0, 1.0)


class Quadratic(eqx.Module):
    centre: jax.Array
    value: jax.Array
    gradient: jax.Array
    information: jax.Array

    def __call__(self, theta):
        step = theta - self.centre
        return self.value + step @ (self.gradient - self.information @ step / 2)


@pytest.fixture
def build(solution, expansion):
    def density(expanded, comparisons=NONE):
        """Its likelihood is the true one, whatever expansion Laplace's approximation was given."""
        links = [Link.of(solution(seed), expanded, np.ones(3), 0.3) for seed in range(2)]
        components = [
            RewardDensity(np.ones(2), links[peak].factor(), NONE).laplace(on, 0.0 * on)
            for peak, on in zip(PEAKS, SETS, strict=True)
        ]
        shares = special.softmax([each.log_evidence for each in components])
        search = SimpleNamespace(likelihood=Quadratic(*map(to_device, expansion)))
        model = SimpleNamespace(
            rewards=SimpleNamespace(inclusions=np.ones(2), inputs=np.eye(3)[:2], at=np.asarray),
            q=SolvedQ(None, search, []),
            peaks=[SimpleNamespace(link=link) for link in links],
            comparisons=comparisons,
        )
        mixture = Mixture(components, shares, list(PEAKS), 0.0)
        return Density.of(model, mixture), mixture

    return density


def test_where_laplace_is_exact_every_part_is_standard_normal(build, expansion):
    target, _ = build(expansion)
    positions = to_device(np.random.default_rng(0).normal(size=(4, target.size)))
    values = jax.jit(jax.vmap(lambda i, z: target.part(i).guide(z)))(np.arange(4), positions)
    np.testing.assert_allclose(values, -(positions**2).sum(1) / 2, atol=1e-4)


def test_the_comparisons_are_added_to_it(build, expansion):
    margins = np.random.default_rng(0).normal(size=(5, 3))
    target, _ = build(expansion, Comparisons.of(margins, 3, 0.5))
    read = jax.jit(lambda z: (target.part(3).guide(z), target.part(3).unpack(z)[0]))
    value, w = read(np.ones(6, np.float32))
    assert value + 3 == pytest.approx(3 * special.log_expit(margins @ w / 0.5).mean(), abs=1e-4)


@pytest.mark.slow
def test_the_chains_find_the_exact_weights_of_parts_that_laplace_has_wrong(build, expansion):
    wrong = expansion._replace(
        gradient=expansion.gradient + np.array([1, -1, 0, 1]), information=np.eye(4)
    )
    (target, guess), (_, exact) = build(wrong), build(expansion)
    assert np.abs(guess.shares - exact.shares).max() > 0.1
    settings, starts = Nuts(warmup=100, draws=2000), np.zeros((4, target.size))
    trace, _ = draw_until_mixed(target, starts, settings, jax.random.key(0), None, silent)
    shares = np.bincount(trace.labels.ravel()) / trace.labels.size
    np.testing.assert_allclose(shares, exact.shares, atol=0.025)
    means = [each.whole(0 * each.mean, 2) for each in exact.components]
    weights = trace.monitored[..., :2]
    np.testing.assert_allclose(weights.mean((0, 1)), exact.shares @ means, atol=0.04)
    assert not weights[trace.labels % 2 == 0, 0].any()
