"""What a posterior says of rewards, against the covariance of a made-up one written out in full."""

from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy import stats

from qvirl import FeaturePrior, GPPrior, InputError, Posterior, RBFKernel, Transitions
from qvirl.data.units import Units
from qvirl.posterior.reward import RewardPosterior
from qvirl.posterior.weights import GaussianWeights, SampledWeights
from qvirl.reward.basis import KernelFeatures, RewardBasis

KEY, RNG = jax.random.key(0), np.random.default_rng(0)
INPUTS = RNG.normal(size=(50, 2))
KERNEL = RBFKernel(1.0, 0.8)
NAMED = FeaturePrior(lambda s, a: np.hstack([s, a**2]), ["x", "effort"], [0.2, -1], [0.3, 0.2])
SMOOTH = KernelFeatures.of(GPPrior(kernel=KERNEL), INPUTS, 3, size=1.5)
BASIS = RewardBasis(1, INPUTS, NAMED.sized_for(INPUTS, 1), SMOOTH)
WEIGHTS = GaussianWeights(RNG.normal(size=5), RNG.normal(0, 0.3, (5, 5)))


def walk(length, seed):
    actions = np.random.default_rng(seed).normal(0, 0.5, (length, 1))
    states = np.vstack([[[0.1 * seed]], 0.1 * seed + 0.2 * actions.cumsum(0)])
    return Transitions(states[:-1], actions, states[1:])


EPISODES = [walk(6, 0), walk(9, 1), walk(4, 2)]
STEPS = Transitions.concatenate(EPISODES)


def posterior_of(weights):
    q = SimpleNamespace(units=Units.from_data(STEPS, STEPS[:0], None))
    return Posterior(RewardPosterior(BASIS, weights), q, 1.0, 0.9, 0.0, {})


POSTERIOR = posterior_of(WEIGHTS)


def moments(z):
    z = z.astype(float)
    named, smooth = np.column_stack([z[:, 0], z[:, 1] ** 2]), SMOOTH(z, 1)[0]
    features = np.hstack([named * [0.3, 0.2], smooth])
    root = features @ WEIGHTS.scale
    covariance = root @ root.T + 1.5**2 * KERNEL(z, z) - smooth @ smooth.T
    return named @ [0.2, -1] + features @ WEIGHTS.mean, covariance


def assert_drawn_from(draws, mean, covariance):
    sd, error = np.sqrt(np.diag(covariance)), 4 / np.sqrt(len(draws))
    np.testing.assert_allclose((draws.mean(0) - mean) / sd, 0, atol=error)
    gaps = (np.cov(draws.T) - covariance) / np.outer(sd, sd)
    np.testing.assert_allclose(gaps, 0, atol=2**0.5 * error)


def test_rewards_and_their_joint_draws():
    reward = POSTERIOR.reward(STEPS.observations, STEPS.actions)
    mean, covariance = moments(STEPS.inputs)
    np.testing.assert_allclose([reward.mean, reward.variance], [mean, np.diag(covariance)], 1e-5)
    assert_drawn_from(reward.sample(KEY, 20_000), mean, covariance)


@pytest.mark.slow
def test_whole_functions_have_the_same_distribution():
    z, rng = np.array([[0, 0], [0.3, 0.2], [-1, 1], [3, 0.5]]), np.random.default_rng(0)
    draws = np.array([POSTERIOR.rewards.draw(rng)(z) for _ in range(800)])
    assert_drawn_from(draws, *moments(z))


@pytest.mark.parametrize("discount", [1.0, 0.7, 0.0])
def test_returns_and_preferences(discount):
    summing = np.zeros((3, len(STEPS)))
    for row, start, episode in zip(summing, [0, 6, 15], EPISODES, strict=True):
        row[start : start + len(episode)] = discount ** np.arange(len(episode))
    mean, covariance = moments(STEPS.inputs)
    mean, covariance = summing @ mean, summing @ covariance @ summing.T
    for given in EPISODES, STEPS:
        returns = POSTERIOR.returns(given, discount)
        np.testing.assert_allclose([returns.mean, returns.sd**2], [mean, np.diag(covariance)], 1e-5)
    assert_drawn_from(returns.sample(KEY, 20_000), mean, covariance)
    gap = np.array([1, -0.5, -0.5])
    expected = stats.norm.cdf(gap @ mean / np.sqrt(gap @ covariance @ gap))
    found = POSTERIOR.prefers(EPISODES[0], EPISODES[1:], discount)
    assert found == pytest.approx(expected, abs=0.012)


def test_the_returns_of_long_episodes_keep_their_spread(monkeypatch):
    episodes = [walk(300, 0), walk(250, 1)]
    whole = POSTERIOR.returns(episodes)
    monkeypatch.setattr("qvirl.posterior.reward.MOST_SUMMED_STEPS", 150)
    thinned = POSTERIOR.returns(episodes)
    np.testing.assert_allclose(thinned.mean, whole.mean)
    np.testing.assert_allclose(thinned.sd, whole.sd, rtol=0.05)


def test_an_episode_ties_with_itself_and_no_episodes_are_refused():
    assert POSTERIOR.prefers(EPISODES[0], EPISODES[0]) == 0.5
    with pytest.raises(InputError, match="not empty"):
        POSTERIOR.returns([])
    with pytest.raises(InputError, match="at least one episode on each side"):
        POSTERIOR.prefers(STEPS, STEPS[:0])


def test_the_weights_are_in_the_users_units():
    weights, root = POSTERIOR.weights, np.diag([0.3, 0.2]) @ WEIGHTS.scale[:2]
    mean = np.array([0.2, -1]) + WEIGHTS.mean[:2] * [0.3, 0.2]
    assert weights.names == ("x", "effort")
    expected = stats.norm.interval(0.8, mean, np.linalg.norm(root, axis=1))
    np.testing.assert_allclose(weights.interval(0.8), expected)
    assert_drawn_from(weights.sample(KEY, 20_000), mean, root @ root.T)


def test_the_summary_of_a_term_that_may_be_absent():
    draws = np.zeros((1, 1000, 5))
    draws[0, :250, 0] = np.linspace(1, 3, 250)
    draws[0, :, 1] = 0.5
    table = posterior_of(SampledWeights(draws)).summary(0.9)
    assert table.index.tolist() == ["effort", "x", "smooth part"]
    expected = {"mean": 0.35, "low": 0.2, "high": 0.2 + 0.3 * 2.6, "probability": 0.25}
    expected["effect"] = 0.35 * INPUTS[:, 0].std()
    assert table.loc["x", list(expected)].to_dict() == pytest.approx(expected, abs=0.005)


def test_narrowing_runs_from_the_prior_to_certainty():
    prior = RewardPosterior(BASIS, GaussianWeights(np.zeros(5), np.eye(5)))
    assert prior.narrowing()["posterior_to_prior_sd"] == pytest.approx(1)
    sure = RewardPosterior(
        replace(BASIS, smooth=None), GaussianWeights(np.ones(2), np.eye(2) / 100)
    )
    assert sure.narrowing()["posterior_to_prior_sd"] == pytest.approx(0.01)
    assert sure.narrowing()["draw_agreement"] > 0.99
