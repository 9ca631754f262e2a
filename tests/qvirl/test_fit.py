from dataclasses import replace

import jax
import numpy as np
import pytest

import qvirl
from qvirl import DivergenceError, GPPrior, InputError, RBFKernel, Transitions, fit_qvirl
from qvirl.reward.basis import STANDING_SDS

BOX = {"action_bounds": (-1, 1)}


@pytest.fixture(scope="module")
def data(steering):
    return steering(60, 0.2), steering(120, 0.8, seed=1)


@pytest.fixture(scope="module")
def reference(data, small):
    return fit_qvirl(*data, **BOX, **small)


@pytest.fixture(scope="module")
def gp_reference(data, small):
    return fit_qvirl(*data, prior=GPPrior(), **BOX, **small)


def read(posterior, steps):
    reward = posterior.reward(steps.observations, steps.actions)
    return reward.mean, reward.sd, posterior.act(steps.observations)


def test_the_seed_decides_everything_and_true_rewards_nothing(data, small, reference):
    rewarded = [steps.replace(rewards=np.arange(len(steps))) for steps in data]
    again = fit_qvirl(*rewarded, **BOX, **small)
    np.testing.assert_equal(read(again, data[1]), read(reference, data[1]))
    other = fit_qvirl(*data, **BOX, **small, seed=1)
    assert not np.allclose(read(other, data[1])[0], read(reference, data[1])[0])


@pytest.mark.slow
def test_x64_changes_nothing(data, small, reference):
    with jax.enable_x64(True):
        results = read(fit_qvirl(*data, **BOX, **small), data[1])
    for result, expected in zip(results, read(reference, data[1]), strict=True):
        np.testing.assert_allclose(result, expected, atol=0.02)


@pytest.mark.parametrize("bound", [2.0, 0.4])
def test_units_change_nothing(data, small, gp_reference, bound):
    scaled = [
        Transitions(50 * t.observations + 7, bound * t.actions, 50 * t.next_observations + 7)
        for t in data
    ]
    prior = GPPrior(qvirl.QuadraticMean(constant=-30), RBFKernel(100.0))
    posterior = fit_qvirl(*scaled, prior=prior, action_bounds=(-bound, bound), **small)
    mean, sd, actions = read(posterior, scaled[1])
    converted = (mean + 30) / 100, sd / 100, actions / bound
    for result, expected in zip(converted, read(gp_reference, data[1]), strict=True):
        np.testing.assert_allclose(result, expected, atol=0.02)
    assert posterior.beta == pytest.approx(gp_reference.beta / 100, rel=0.02)


@pytest.mark.parametrize(("origin", "unit"), [(1e7, 1.0), (-0.02, 1e-4)])
def test_the_default_prior_minds_neither_origin_nor_unit(data, small, reference, origin, unit):
    def moved(states):
        return origin + unit * states.astype(float)

    far = [
        Transitions(moved(t.observations), 2 * t.actions, moved(t.next_observations)) for t in data
    ]
    mean, sd, actions = read(fit_qvirl(*far, action_bounds=(-2, 2), **small), far[1])
    for result, expected in zip((mean, sd, actions / 2), read(reference, data[1]), strict=True):
        np.testing.assert_allclose(result, expected, atol=0.02)


def test_a_repeated_episode_is_no_more_evidence(data, small, reference):
    again = fit_qvirl(Transitions.concatenate([data[0]] * 3), data[1], **BOX, **small)
    np.testing.assert_equal(read(again, data[1]), read(reference, data[1]))


def test_the_estimated_beta_can_be_given_back(data, small, gp_reference):
    again = fit_qvirl(*data, prior=GPPrior(), beta=gp_reference.beta, **BOX, **small)
    np.testing.assert_allclose(read(again, data[1])[0], read(gp_reference, data[1])[0], atol=0.01)


def test_where_nothing_terminates_the_bonus_for_living_keeps_its_prior(reference):
    assert reference.summary().loc["alive", "sd"] == pytest.approx(STANDING_SDS["alive"], rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"features": "quadratic"}, id="quadratic"),
        pytest.param({"elbo": qvirl.Elbo()}, id="network"),
        pytest.param(
            {},
            id="network_laplace",
            marks=pytest.mark.xfail(
                strict=True,
                reason="with no ELBO steps, the likelihood's quadratic expansion charges too "
                "little for dropping an action's cost, and Q can lose its curvature in that action",
            ),
        ),
    ],
)
def test_an_exact_expert_is_learned_exactly(data, small, steering, changes):
    settings = small | changes
    exact = steering(60, 0.0)
    posterior = fit_qvirl(exact, data[1], **BOX, **settings)
    assert np.abs(posterior.act(exact.observations) - exact.actions).mean() < 0.02
    low, high = posterior.best_action(3 * exact.observations).interval()
    assert (low.min(), high.max()) == (-1, 1)


def test_a_smooth_reward_prefers_what_the_expert_does(data, gp_reference):
    states = data[0].observations
    best = gp_reference.act(states)
    taken, opposite = (gp_reference.reward(states, actions).mean for actions in (best, -best))
    assert (taken > opposite).mean() > 0.85


def test_the_default_reward_prefers_where_the_expert_goes(data, reference):
    states, actions = data[0].observations, data[0].actions
    near, far = (reference.reward(k * states, actions).mean for k in (0.5, 1))
    assert (near > far).mean() > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("aux_count", [0, 120])
@pytest.mark.parametrize("state_value", ["max_mean", "moments"])
def test_without_demonstrations_the_reward_is_the_prior(data, small, aux_count, state_value):
    demos, aux = data
    prior = GPPrior(lambda s, a: 3 * np.sin(4 * s[:, 0] * a[:, 0]), RBFKernel(0.5, 1.0))
    settings = small | {"elbo": qvirl.Elbo(state_value)}
    mean, sd, _ = read(fit_qvirl(demos[:0], aux[:aux_count], prior=prior, **BOX, **settings), demos)
    np.testing.assert_allclose(mean, prior.mean_at(demos.inputs, 2), atol=0.05)
    np.testing.assert_allclose(sd, 0.5, atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("aux_count", [0, 120])
def test_without_demonstrations_valuewalk_stays_near_the_prior(data, small, aux_count):
    demos, aux = data
    prior = GPPrior(qvirl.QuadraticMean(0, 0.5, 1.5), RBFKernel(0.5, 1.0))
    settings = {"features": small["features"], "model": small["model"], "beta": 10.0}
    reward = qvirl.fit_valuewalk(None, aux[:aux_count], prior=prior, **settings).reward(
        demos.observations, demos.actions
    )
    np.testing.assert_allclose(reward.mean, prior.mean_at(demos.inputs, 2), atol=0.1)
    np.testing.assert_allclose(reward.sd, 0.5, atol=0.1)


@pytest.mark.slow
def test_an_offline_fit_says_so(data, small, caplog):
    posterior = fit_qvirl(data[0], **BOX, **small)
    assert "offline" in caplog.text
    np.testing.assert_allclose(posterior.act([0.5, -0.5]), [-0.4, 0.4], atol=0.15)


@pytest.mark.slow
def test_more_demonstrations_narrow_the_best_action_and_reveal_the_noise(data, small, steering):
    few, many = (
        [fit_qvirl(steering(count, 0.2, seed), data[1], **BOX, **small) for seed in (0, 3, 4, 5)]
        for count in (60, 600)
    )
    test = steering(2000, 0.2, seed=2)
    sds = [np.mean([x.best_action(test.observations).sd for x in fits]) for fits in (few, many)]
    assert sds[1] < 0.6 * sds[0]
    low, high = many[0].expert_action(test.observations).interval(0.9)
    free = np.abs(test.actions) < 1
    assert 0.85 < ((low < test.actions) & (test.actions < high))[free].mean() < 0.95


@pytest.mark.slow
def test_a_diverging_fit_names_its_phase_and_step(data, small):
    cloning = replace(small["model"].cloning, learning_rate=1000)
    model = replace(small["model"], cloning=cloning, bellman=False)
    with pytest.raises(DivergenceError, match=r"cloning diverged at step \d+: the loss"):
        fit_qvirl(*data, **BOX, **small | {"model": model})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beta": 0}, "beta must be a positive number"),
        ({"gamma": 1.0}, "gamma must be at least 0 and below 1"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"seed": None}, "seed must be a whole number, at least 0, got None"),
        ({"form": "round"}, "form must be one of saturating, squashed"),
        ({"features": "cubic"}, "features must be one of network, quadratic"),
        ({"prior": RBFKernel()}, "prior must be qvirl.GPPrior"),
        ({"components": 0}, "components must be a whole number"),
        ({"env": 3}, "env must be a Gymnasium id"),
        ({"env": "Nowhere-v0"}, "cannot make the environment Nowhere-v0"),
        ({"env": "Pendulum-v1"}, "observation size 2 .* do not match observation size 3"),
        ({"aux": {}}, "aux must be qvirl.Transitions"),
        ({"aux": Transitions([[0]], [[0]], [[0]])}, "observation size 1 .* in aux do not match"),
    ],
)
def test_bad_arguments_are_named(data, arguments, message):
    with pytest.raises(InputError, match=message):
        fit_qvirl(data[0], **arguments)


@pytest.mark.parametrize("setting", ["steps", "pairs", "learning_rate"])
def test_the_variational_steps_refuse_a_missing_number(setting):
    with pytest.raises(InputError, match=f"must be numbers, got .*{setting}=None"):
        qvirl.Elbo(**{setting: None})
