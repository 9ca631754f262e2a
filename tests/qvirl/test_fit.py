from dataclasses import replace

import jax
import numpy as np
import pytest

import qvirl
from qvirl import DivergenceError, GPPrior, InputError, RBFKernel, Transitions, fit_qvirl

BOX = {"action_bounds": (-1, 1)}


@pytest.fixture(scope="module")
def data(steering):
    return steering(60, 0.2), steering(120, 0.8, seed=1)


@pytest.fixture(scope="module")
def reference(data, small):
    return fit_qvirl(*data, **BOX, **small)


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
def test_units_change_nothing(data, small, reference, bound):
    scaled = [
        Transitions(50 * t.observations + 7, bound * t.actions, 50 * t.next_observations + 7)
        for t in data
    ]
    prior = GPPrior(qvirl.QuadraticMean(constant=-30), RBFKernel(100.0))
    posterior = fit_qvirl(*scaled, prior=prior, action_bounds=(-bound, bound), **small)
    mean, sd, actions = read(posterior, scaled[1])
    converted = (mean + 30) / 100, sd / 100, actions / bound
    for result, expected in zip(converted, read(reference, data[1]), strict=True):
        np.testing.assert_allclose(result, expected, atol=0.02)
    assert posterior.beta == pytest.approx(reference.beta / 100, rel=0.02)


def test_the_estimated_beta_can_be_given_back(data, small, reference):
    again = fit_qvirl(*data, beta=reference.beta, **BOX, **small)
    np.testing.assert_allclose(read(again, data[1])[0], read(reference, data[1])[0], atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["quadratic", "network"])
def test_an_exact_expert_is_learned_exactly(data, small, steering, features):
    settings = small | ({"features": features} if features == "quadratic" else {})
    exact = steering(60, 0.0)
    posterior = fit_qvirl(exact, data[1], **BOX, **settings)
    assert np.abs(posterior.act(exact.observations) - exact.actions).mean() < 0.02
    low, high = posterior.best_action(3 * exact.observations).interval()
    assert (low.min(), high.max()) == (-1, 1)


def test_the_reward_prefers_what_the_expert_does(data, reference):
    states = data[0].observations
    best = reference.act(states)
    assert (
        reference.reward(states, best).mean > reference.reward(states, -best).mean
    ).mean() > 0.85


@pytest.mark.slow
def test_a_prior_that_would_bend_the_policy_raises_the_estimate_of_beta(small, caplog):
    # With the conventional P, this expert's Q implies a reward far less smooth than the prior's.
    def steps(count, noise, seed):
        rng = np.random.default_rng(seed)
        states = rng.normal(size=(count, 1))
        actions = 0.7 * np.tanh(2 * states) + noise * rng.normal(size=(count, 1))
        return Transitions(states, actions.clip(-1, 1), 0 * states)

    def fit(beta):
        model = qvirl.ModelSettings(600, cloning=qvirl.Cloning(2000, folds=2, decays=(0.02,)))
        settings = small | BOX | {"model": model, "prior": GPPrior(kernel=RBFKernel(1.0, 20.0))}
        posterior = fit_qvirl(steps(100, 0.1, 0), steps(900, 0.5, 1), beta=beta, **settings)
        exact = steps(900, 0.0, 2)
        return posterior.beta, np.median(np.abs(posterior.act(exact.observations) - exact.actions))

    beta, error = fit(None)
    assert error < 0.04
    assert "pulls the policy away" not in caplog.text
    assert fit(beta / 8)[1] > 2 * error
    assert "pulls the policy away" in caplog.text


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
def test_more_demonstrations_narrow_the_best_action_and_reveal_the_noise(
    data, small, reference, steering
):
    larger = fit_qvirl(steering(600, 0.2), data[1], **BOX, **small)
    test = steering(2000, 0.2, seed=2)
    sds = [posterior.best_action(test.observations).sd.mean() for posterior in (reference, larger)]
    assert sds[1] < 0.6 * sds[0]
    low, high = larger.expert_action(test.observations).interval(0.9)
    free = np.abs(test.actions) < 1
    assert 0.85 < ((low < test.actions) & (test.actions < high))[free].mean() < 0.95


@pytest.mark.slow
@pytest.mark.parametrize("phase", ["cloning", "mode", "elbo"])
def test_a_diverging_fit_names_its_phase_and_step(data, small, phase):
    model = small["model"]
    change = {
        "cloning": {"model": replace(model, cloning=replace(model.cloning, learning_rate=1000))},
        "mode": {"model": replace(model, learning_rate=1000)},
        "elbo": {"elbo": qvirl.Elbo(learning_rate=1000)},
    }
    with pytest.raises(DivergenceError, match=rf"{phase} diverged at step \d+: the loss"):
        fit_qvirl(*data, **BOX, **small | change[phase])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beta": 0}, "beta must be a positive number"),
        ({"gamma": 1.0}, "gamma must be at least 0 and below 1"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"form": "round"}, "form must be one of saturating, squashed"),
        ({"features": "cubic"}, "features must be one of network, quadratic"),
        ({"prior": RBFKernel()}, "prior must be qvirl.GPPrior"),
        ({"aux": {}}, "aux must be qvirl.Transitions"),
        ({"aux": Transitions([[0]], [[0]], [[0]])}, "observation size 1 .* in aux do not match"),
    ],
)
def test_bad_arguments_are_named(data, arguments, message):
    with pytest.raises(InputError, match=message):
        fit_qvirl(data[0], **arguments)
