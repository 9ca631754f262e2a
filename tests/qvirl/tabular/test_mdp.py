import jax
import numpy as np
import pytest

from qvirl import InputError, tabular


@pytest.mark.parametrize("gamma", [0.0, 0.9, 0.99])
def test_planning_is_value_iteration_and_the_bellman_equation_undoes_it(gamma):
    world = tabular.random_gridworld(3)
    values = np.zeros(64)
    for _ in range(3000):
        values = world.true_reward + gamma * (world.transition @ values).max(1)
    mdp = tabular.MDP.of(world.transition, gamma)
    np.testing.assert_allclose(mdp.optimal_values(world.true_reward), values, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(mdp.implied_rewards(values), world.true_reward, atol=1e-4)


def test_rounded_probabilities_do_not_compound():
    mdp = tabular.MDP.of([[[1.0009]]], 0.9995)
    assert mdp.optimal_values(np.ones(1))[0] == pytest.approx(2000, rel=1e-3)


def test_the_bellman_matrix_is_the_jacobian_of_the_rewards():
    mdp = tabular.MDP.of(tabular.random_gridworld(0, size=3).transition, 0.9)
    values = np.random.default_rng(0).normal(size=9).astype(np.float32)
    matrix = mdp.bellman_matrix(mdp.future(values).argmax(1))
    np.testing.assert_allclose(jax.jacobian(mdp.implied_rewards)(values), matrix, atol=1e-6)


def test_gridworlds_follow_the_published_recipe():
    worlds = [tabular.random_gridworld(seed) for seed in range(100)]
    terminal = np.array([world.transition.sum((1, 2)) == 0 for world in worlds])
    rewards = np.array([world.true_reward for world in worlds])
    by_rank = np.take_along_axis(terminal, rewards.argsort(1), 1)
    assert by_rank[:, -7:].all()
    assert by_rank[:, :-7].mean() == pytest.approx(0.1, abs=0.015)
    assert (rewards.mean(), rewards.std()) == pytest.approx((-1, 3), abs=0.1)
    assert not any(ends[world.states].any() for ends, world in zip(terminal, worlds, strict=True))
    corner = worlds[np.flatnonzero(~terminal[:, 0])[0]].transition[0]
    np.testing.assert_allclose(
        corner[[1, 4]][:, [0, 1, 8]], [[0.96, 0.02, 0.02], [0.06, 0.92, 0.02]]
    )


FITS = [tabular.fit_valuewalk, tabular.fit_policywalk, tabular.fit_qvirl]
STAY = np.tile(np.eye(3)[:, None], (1, 2, 1))


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"transition": STAY.swapaxes(0, 1)},
            r"shape \(states, actions, states\), got \(2, 3, 3\)",
        ),
        ({"transition": STAY / 2}, r"transition\[0, 0\] must be .* sum is 0.5"),
        ({"transition": 4 * STAY - 1}, "least entry -1"),
        ({"states": [0, -1]}, "states must be whole numbers from 0 to 2, but row 1 is -1"),
        ({"actions": [0.5, 1]}, "actions must be whole numbers from 0 to 1"),
        ({"actions": [0]}, "states has 2, actions has 1"),
        ({"prior_mean": [0, 1]}, "prior_mean must be one number or 3"),
        ({"prior_scale": [1, 0, 1]}, "prior_scale must be a positive number"),
        ({"beta": -1}, "beta must be a positive number"),
        ({"gamma": 1}, "gamma must be"),
    ],
)
def test_bad_input_is_named(fit, change, message):
    with pytest.raises(InputError, match=message):
        fit(**{"transition": STAY, "states": [0, 1], "actions": [0, 1]} | change)
