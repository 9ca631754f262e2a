import jax
import numpy as np
import pytest
from scipy.special import log_softmax

import qvirl
from qvirl import InputError, Transitions
from qvirl.data.discrete_actions import Choices

pytestmark = pytest.mark.slow

PUSHES = np.array([-0.3, 0.0, 0.3])


def logits(states):
    return -20 * (states[:, :1] + PUSHES) ** 2 / 2


def steps(count, rationality, seed):
    rng = np.random.default_rng(seed)
    states = rng.normal(0, 0.5, (count, 2))
    actions = Choices(log_softmax(rationality * logits(states), axis=1)).draw(rng)
    return Transitions(states, actions, states + PUSHES[actions, None] * [1, 0])


DEMOS, AUX, TEST = steps(200, 1, 0), steps(150, 0, 1), steps(1000, 1, 2)


@pytest.fixture(scope="module", params=["qvirl", "valuewalk"])
def posterior(request, small):
    if request.param == "qvirl":
        return qvirl.fit_qvirl(DEMOS, AUX, action_count=3, **small | {"elbo": qvirl.Elbo()})
    return qvirl.fit_valuewalk(
        DEMOS, AUX, action_count=3, features=small["features"], model=small["model"]
    )


def test_it_learns_the_experts_policy(posterior):
    truth = log_softmax(logits(TEST.observations), axis=1)
    predicted = posterior.expert_action(TEST.observations)
    assert (np.exp(truth) * (truth - predicted.log_probabilities)).sum(1).mean() < 0.05
    assert (posterior.act(TEST.observations) == truth.argmax(1)).mean() > 0.9
    assert posterior.act([1.0, 0.0]) == 0
    # At -0.15 two actions tie.
    sure, torn = posterior.best_action([[0.8, 0], [-0.15, 0]]).probabilities.max(1)
    assert sure > 0.99 > torn


@pytest.mark.parametrize("quantity", ["reward", "q_value"])
def test_draws_have_the_stated_moments(posterior, quantity):
    prediction = getattr(posterior, quantity)(TEST.observations[:4], [0, 1, 2, 0])
    draws = prediction.sample(jax.random.key(0), 12_000)
    assert (np.abs(draws.mean(0) - prediction.mean) < 0.04 * prediction.sd).all()
    np.testing.assert_allclose(draws.std(0), prediction.sd, rtol=0.03)


def test_returns_and_single_steps_take_indices(posterior):
    steps = TEST[:5]
    rewards = posterior.reward(steps.observations, steps.actions).mean
    assert posterior.returns([steps]).mean == pytest.approx([rewards.sum()])
    state, action = steps.observations[0], int(steps.actions[0, 0])
    assert posterior.reward(state, action).mean == pytest.approx(rewards[0])
    assert posterior.q_value(state, action).mean.shape == ()


def test_it_is_saved_and_opened(posterior, tmp_path):
    posterior.save(tmp_path)
    first, second = (
        (p.reward(TEST.observations, TEST.actions).sd, p.expert_action(TEST.observations[:9]))
        for p in (posterior, qvirl.load(tmp_path))
    )
    np.testing.assert_array_equal(first[0], second[0])
    np.testing.assert_array_equal(first[1].probabilities, second[1].probabilities)


def test_without_demonstrations_the_reward_is_the_prior(small):
    prior = qvirl.GPPrior(lambda s, a: a @ [1.0, 0, -1], qvirl.RBFKernel(0.5, 1.0))
    posterior = qvirl.fit_qvirl(None, AUX, prior=prior, action_count=3, **small)
    reward = posterior.reward(TEST.observations, TEST.actions)
    np.testing.assert_allclose(reward.mean, 1 - TEST.actions[:, 0], atol=0.05)
    np.testing.assert_allclose(reward.sd, 0.5, atol=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "If they are discrete, give action_count"),
        ({"action_count": 2}, "actions must be whole numbers from 0 to 1, but row . is 2"),
        ({"action_count": 1}, "action_count must be a whole number, at least 2"),
        ({"action_count": 3, "action_bounds": (0, 2)}, "not both"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        qvirl.fit_qvirl(DEMOS, AUX, **arguments)
