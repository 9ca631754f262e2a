import json
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest

import qvirl
from qvirl import GPPrior, InputError

KEY = jax.random.key(0)
OBSERVATIONS = 1000 + np.array([[0.0, 0.1], [0.05, 0.1], [1.0, -1.0], [-2.5, 3.0]])
ACTIONS = np.array([[0.0, 0.5], [0.0, 0.5], [-2.0, 1.0], [1.0, -0.3]])


@pytest.fixture(scope="module")
def data(steering):
    """Observations near 1000, and actions bounded by 2."""
    return [
        qvirl.Transitions(
            1000 + steps.observations, 2 * steps.actions, 1000 + steps.next_observations
        )
        for steps in (steering(60, 0.0), steering(120, 0.8, seed=1))
    ]


@pytest.fixture(
    scope="module",
    params=[
        "saturating",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("squashed", "valuewalk", "cloned")
        ),
    ],
)
def posterior(request, data, small):
    settings = small | {"action_bounds": (-2, 2), "prior": GPPrior()}
    if request.param == "valuewalk":
        del settings["elbo"]
        return qvirl.fit_valuewalk(*data, **settings)
    if request.param == "cloned":
        return qvirl.fit_qvirl(
            *data, **settings | {"model": replace(small["model"], bellman=False)}
        )
    return qvirl.fit_qvirl(*data, form=request.param, **settings)


LINEARISED = pytest.mark.xfail(
    strict=True,
    reason="the stated moments are linearised, and miss the few draws that leave the bound at the "
    "last state, three sds out, where saturated actions never told the curvature",
)


@pytest.mark.parametrize(
    ("quantity", "states"),
    [("reward", 4), ("q_value", 4), ("best_action", 3), ("best_action", 4)],
)
def test_draws_have_the_stated_moments(posterior, quantity, states, request):
    if (quantity, states) == ("best_action", 4) and "bellman_error" in posterior.diagnostics:
        request.applymarker(LINEARISED)
    arguments = [OBSERVATIONS[:states]] + ([] if quantity == "best_action" else [ACTIONS[:states]])
    prediction = getattr(posterior, quantity)(*arguments)
    draws = prediction.sample(KEY, (100, 100))
    assert draws.shape == (100, 100, *prediction.mean.shape)
    draws = draws.reshape(-1, *prediction.mean.shape).astype(float)
    assert (np.abs(draws.mean(0) - prediction.mean) < 0.12 * prediction.sd + 1e-3).all()
    np.testing.assert_allclose(draws.std(0), prediction.sd, rtol=0.1, atol=3e-3)
    neighbours = draws[:, 0].reshape(10_000, -1)[:, 0], draws[:, 1].reshape(10_000, -1)[:, 0]
    assert np.corrcoef(*neighbours)[0, 1] > 0.9


def test_the_best_actions_interval_holds_its_draws_even_far_out(posterior):
    prediction = posterior.best_action(OBSERVATIONS)
    draws, (low, high) = prediction.sample(KEY, 10_000), prediction.interval(0.9)
    assert ((low - 1e-6 <= draws) & (draws <= high + 1e-6)).mean(0).min() > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("posterior", ["saturating"], indirect=True)
def test_whole_reward_functions_follow_the_posterior(posterior):
    functions = [posterior.sample_reward_function(key) for key in jax.random.split(KEY, 300)]
    draws = np.array([function(OBSERVATIONS, ACTIONS) for function in functions])
    joint = posterior.reward(OBSERVATIONS, ACTIONS).sample(KEY, 20_000)
    np.testing.assert_allclose(draws.mean(0), joint.mean(0), atol=0.2)
    # A difference between two actions is what the demonstrations narrow most.
    others = np.array([function(OBSERVATIONS, -ACTIONS) for function in functions])
    both = posterior.reward(np.tile(OBSERVATIONS, (2, 1)), np.vstack([ACTIONS, -ACTIONS]))
    pairs = both.sample(KEY, 20_000)
    np.testing.assert_allclose(
        (draws - others).std(0), (pairs[:, :4] - pairs[:, 4:]).std(0), rtol=0.15
    )
    assert functions[0](OBSERVATIONS[2:], ACTIONS[2:]) == pytest.approx(draws[0, 2:])


def test_the_apprentice_takes_the_action_of_highest_q(posterior):
    observation = OBSERVATIONS[2]
    axis = np.linspace(-2, 2, 21)
    actions = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    values = posterior.q_value(np.tile(observation, (len(actions), 1)), actions).mean
    np.testing.assert_allclose(posterior.act(observation), actions[values.argmax()], atol=0.15)


@pytest.mark.slow
def test_a_saved_posterior_is_the_same_in_a_new_process(posterior, tmp_path):
    posterior.save(tmp_path)
    read = (
        "[p.act(o).tolist(), p.reward(o, a).mean.tolist(), p.reward(o, a).sd.tolist(), "
        "p.best_action(o).sd.tolist(), p.beta]"
    )
    script = (
        "import json, sys, qvirl; p = qvirl.load(sys.argv[1]); "
        f"o, a = {OBSERVATIONS.tolist()}, {ACTIONS.tolist()}; print(json.dumps({read}))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    assert json.loads(output) == eval(read, {"p": posterior, "o": OBSERVATIONS, "a": ACTIONS})


def test_every_query_takes_a_single_step(posterior):
    state, action = OBSERVATIONS[2], ACTIONS[2]
    for name, count in ("reward", 2), ("q_value", 2), ("best_action", 1):
        query = getattr(posterior, name)
        one, batch = query(*[state, action][:count]), query(*[OBSERVATIONS, ACTIONS][:count])
        assert one.mean.shape == one.sd.shape == batch.mean.shape[1:]
        assert one.sample(KEY, 3).shape == (3, *one.mean.shape)
        np.testing.assert_allclose(one.interval(), np.array(batch.interval())[:, 2], atol=1e-3)
    np.testing.assert_allclose(posterior.act(state), posterior.act(OBSERVATIONS)[2], atol=1e-4)
    densities = posterior.expert_action(OBSERVATIONS).log_prob(ACTIONS)
    assert posterior.expert_action(state).log_prob(action) == pytest.approx(densities[2], rel=1e-3)
    function = posterior.sample_reward_function(KEY)
    assert function(state, action) == pytest.approx(function(OBSERVATIONS, ACTIONS)[2])


@pytest.mark.parametrize("shape", [0, (2, 0), -1, 1.5])
def test_an_impossible_number_of_draws_is_refused(posterior, shape):
    for prediction in posterior.reward(OBSERVATIONS, ACTIONS), posterior.best_action(OBSERVATIONS):
        with pytest.raises(InputError, match="shape must be a whole number"):
            prediction.sample(KEY, shape)


def test_wrong_inputs_are_named(posterior):
    with pytest.raises(InputError, match=r"observations must have shape \(n, 2\), got \(4, 3\)"):
        posterior.best_action(np.zeros((4, 3)))
    with pytest.raises(InputError, match="observations has 4, actions has 3"):
        posterior.reward(OBSERVATIONS, ACTIONS[:3])


def test_a_users_own_prior_is_passed_again_and_checked(data, small, tmp_path):
    prior = GPPrior(mean=lambda s, a: -(a**2).sum(1))
    fitted = qvirl.fit_qvirl(*data, prior=prior, action_bounds=(-2, 2), **small)
    fitted.save(tmp_path)
    with pytest.raises(InputError, match="Pass the same prior again"):
        qvirl.load(tmp_path)
    with pytest.raises(InputError, match="prior's mean is not the one"):
        qvirl.load(tmp_path, prior=GPPrior(mean=lambda s, a: -1.01 * (a**2).sum(1)))
    with pytest.raises(InputError, match="prior's kernel is not the one"):
        qvirl.load(tmp_path, prior=GPPrior(prior.mean, qvirl.RBFKernel(2.0)))
    again = qvirl.load(tmp_path, prior=prior).reward(OBSERVATIONS, ACTIONS)
    np.testing.assert_array_equal(again.mean, fitted.reward(OBSERVATIONS, ACTIONS).mean)


def test_a_users_own_features_are_passed_again_and_checked(data, small, tmp_path):
    prior = qvirl.FeaturePrior(lambda s, a: np.hstack([s - 1000, a]) ** 2, list("xyuv"))
    fitted = qvirl.fit_qvirl(*data, prior=prior, action_bounds=(-2, 2), **small)
    fitted.save(tmp_path)
    for wrong in None, GPPrior():
        with pytest.raises(InputError, match="Pass the same prior again"):
            qvirl.load(tmp_path, prior=wrong)
    with pytest.raises(InputError, match="prior's features are not the ones"):
        qvirl.load(tmp_path, prior=qvirl.FeaturePrior(lambda s, a: np.hstack([a, s - 1000]) ** 2))
    assert qvirl.load(tmp_path, prior=prior).summary().equals(fitted.summary())


def test_damaged_and_newer_models_are_refused(posterior, tmp_path):
    with pytest.raises(InputError, match="no readable model"):
        qvirl.load(tmp_path)
    posterior.save(tmp_path)
    structure = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(structure | {"format_version": 99}))
    with pytest.raises(InputError, match="format 99"):
        qvirl.load(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps(structure))
    (tmp_path / "arrays.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="no readable model"):
        qvirl.load(tmp_path)
