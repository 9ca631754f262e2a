import jax
import numpy as np
import pytest

from qvirl import Cloning, Features
from qvirl.cloning import validation
from qvirl.cloning.clone import fit_clone
from qvirl.cloning.validation import CrossValidation, search_outwards
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.data.units import Units
from qvirl.support.progress import silent

SETTINGS = Cloning(steps=200, peer_steps=100, decays=(0.1, 1e3, 1e4))


@pytest.mark.parametrize("count", range(1, 8))
def test_the_search_finds_the_bottom_of_any_valley(count):
    for bottom in range(count):
        assert search_outwards(lambda i, bottom=bottom: 1 + abs(i - bottom), count) == bottom


@pytest.mark.parametrize(
    ("errors", "tried", "best"),
    [
        ([9, 2, 1, 2, 9], [2, 1, 3], 2),
        ([2, 1, 2, 3, 4], [2, 1, 0], 1),
        ([1.001, 1, 1.002, 0.9, 0.8], [2, 1, 0, 3, 4], 4),
    ],
)
def test_the_search_ends_at_a_clear_rise_and_crosses_a_plateau(errors, tried, best):
    asked = []
    assert search_outwards(lambda i: asked.append(i) or errors[i], len(errors)) == best
    assert asked == tried


def examples_of(demos):
    return Examples.of(demos, Units.from_data(demos, demos[:0], (-1, 1)))


@pytest.fixture
def fits(monkeypatch):
    """The rows, decay, steps and starting point of every fit."""
    made, fit_policy = [], validation.fit_policy

    def recorded(examples, form, rows, decay, features, settings, key, near):
        policy = fit_policy(examples, form, rows, decay, features, settings, key, near)
        made.append({"rows": set(rows), "decay": decay, "near": near, "policy": policy})
        return policy

    monkeypatch.setattr(validation, "fit_policy", recorded)
    return made


@pytest.mark.parametrize(("count", "folds"), [(100, 5), (1000, 2), (3000, 1)])
def test_the_decay_is_chosen_on_enough_held_out_steps(steering, fits, count, folds):
    demos, features = examples_of(steering(count, 0.1)), Features(hidden=(8,))
    cross = CrossValidation(demos, features, Form.SATURATING, SETTINGS, jax.random.key(0))
    assert cross.choose_decay(lambda found, taken: np.abs(found.clip(-1, 1) - taken).mean()) == 0.1
    assert sum(fit["decay"] == 0.1 for fit in fits) == folds


def test_no_fit_is_repeated_and_no_peer_inherits_its_held_out_steps(steering, fits):
    features, key = Features(hidden=(8,)), jax.random.key(0)
    fit_clone(examples_of(steering(1000, 0.1)), features, Form.SATURATING, SETTINGS, key, silent)
    policies = {id(fit["policy"]): fit for fit in fits if fit["near"] is None}
    assert len({(frozenset(f["rows"]), f["decay"]) for f in policies.values()}) == len(policies)
    peers = [fit for fit in fits if fit["near"] is not None]
    assert len(peers) == 15
    assert all(policies[id(peer["near"])]["rows"] == peer["rows"] for peer in peers)
