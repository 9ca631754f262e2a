"""Each method against an answer that was computed without it."""

import jax
import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from scipy.stats import wasserstein_distance

from experiments.jobs.studies.controls import fit_without_determinant
from qvirl import InputError, Nuts, tabular
from qvirl.support.progress import silent
from qvirl.tabular.problem import Problem
from qvirl.tabular.variational import Clark, Gaussian, MaxMean, Move

KEY = jax.random.key(0)


def ring():
    """Policies have cycles of 1, 2 and 3 steps, and one action ends the episode."""
    transition = np.stack([np.roll(np.eye(4), step, axis=1) for step in (1, -1)], axis=1)
    transition = 0.9 * transition + 0.1 * transition[:, ::-1]
    transition[3, 0], transition[2, 0], transition[0, 1] = 0, [1, 0, 0, 0], [1, 0, 0, 0]
    transition[3, 1] = [0, 0, 0, 1]
    return {
        "transition": transition,
        "states": [1, 1, 2],
        "actions": [0, 0, 1],
        "prior_mean": np.array([0.5, -1, 0, 1]),
        "prior_scale": np.array([1, 2, 1, 0.5]),
        "beta": 1.0,
        "gamma": 0.9,
    }


def reweighted_prior(transition, states, actions, prior_mean, prior_scale, beta, gamma):
    rewards = np.random.default_rng(0).normal(prior_mean, prior_scale, (100_000, len(transition)))
    values, flow = rewards.T, gamma * transition.reshape(-1, len(transition))
    for _ in range(80):
        future = (flow @ values).reshape(*transition.shape[:2], -1)
        values = rewards.T + future.max(1)
    weights = softmax(log_softmax(beta * future, axis=1)[states, actions].sum(0))
    mean = weights @ rewards
    return mean, np.sqrt(weights @ (rewards - mean) ** 2)


@pytest.fixture(scope="module")
def exact():
    return reweighted_prior(**ring())


def error(posterior, exact):
    mean, sd = exact
    return np.abs([(posterior.mean - mean) / sd, posterior.sd / sd - 1]).max()


@pytest.mark.slow
@pytest.mark.parametrize("fit", [tabular.fit_valuewalk, tabular.fit_policywalk])
def test_both_samplers_are_exact(fit, exact):
    posterior = fit(**ring(), nuts=Nuts(warmup=100, draws=2000, ess=3000, max_draws=20_000))
    assert error(posterior, exact) < 0.06


@pytest.mark.slow
def test_leaving_out_the_determinant_would_be_caught(exact):
    assert error(fit_without_determinant(**ring(), seed=0, progress=silent), exact) > 0.15


@pytest.mark.parametrize("maximum", ["clark", "max_mean"])
def test_qvirl_is_near_the_exact_posterior_and_nearer_than_the_prior(maximum, exact):
    known = ring()
    prior = tabular.GaussianRewards(known["prior_mean"], np.diag(known["prior_scale"] ** 2))
    assert error(tabular.fit_qvirl(**known, maximum=maximum), exact) < 0.7 * error(prior, exact)


@pytest.fixture(scope="module")
def unseen():
    return tabular.random_gridworld(0, episodes=0).known


@pytest.mark.slow
def test_without_demonstrations_valuewalk_gives_the_prior(unseen):
    posterior = tabular.fit_valuewalk(**unseen)
    assert posterior.diagnostics["median_ess"] > 2000
    np.testing.assert_allclose(posterior.mean, -1, atol=0.3)
    np.testing.assert_allclose(posterior.sd, 3, atol=0.25)
    assert posterior.mean.mean() == pytest.approx(-1, abs=0.04)


@pytest.mark.parametrize("change", [{}, {"gamma": 0.999}, {"prior_scale": np.tile([3, 0.03], 32)}])
def test_without_demonstrations_qvirl_gives_the_prior(unseen, change):
    known = unseen | change
    posterior, scale = tabular.fit_qvirl(**known), np.broadcast_to(known["prior_scale"], 64)
    np.testing.assert_allclose((posterior.mean + 1) / scale, 0, atol=0.01)
    np.testing.assert_allclose(posterior.covariance / np.outer(scale, scale), np.eye(64), atol=0.01)


def test_max_means_values_imply_its_rewards():
    problem = Problem.pose(**ring())
    shift, factor = np.split(np.random.default_rng(0).normal(0, 0.5, (5, 4)), [1])
    values, mean, covariance = MaxMean(problem)(Move(shift[0], factor))
    slope = jax.jacobian(problem.mdp.implied_rewards)(values.mean) @ values.root
    np.testing.assert_allclose(problem.mdp.implied_rewards(values.mean), mean, atol=1e-5)
    np.testing.assert_allclose(slope @ slope.T, covariance, atol=1e-4)


def test_clarks_rewards_have_the_moments_of_sampled_ones():
    problem, rng = Problem.pose(**ring()), np.random.default_rng(0)
    values = Gaussian(rng.normal(size=4), rng.normal(size=(4, 4)))
    _, mean, covariance = Clark(problem, values)(Move(np.zeros(4), np.zeros((4, 4))))
    draws = values.mean + rng.normal(size=(400_000, 4)) @ values.root.T
    rewards = np.asarray(jax.vmap(problem.mdp.implied_rewards)(draws), float)
    np.testing.assert_allclose(mean, rewards.mean(0), atol=0.02)
    np.testing.assert_allclose(np.diag(covariance), rewards.var(0), rtol=0.02)


def test_avrils_variance_is_set_by_its_constraint(unseen):
    posterior = tabular.fit_avril(**unseen, constraint=0.15)
    np.testing.assert_allclose(posterior.sd, 3 * (1 - 5 * 0.15) ** 0.5, rtol=0.01)
    with pytest.raises(InputError, match="below 1/5"):
        tabular.fit_avril(**unseen, constraint=0.2)


@pytest.mark.slow
def test_avril_raises_the_reward_that_the_expert_heads_for():
    transition = np.zeros((3, 2, 3))
    transition[0, [0, 1], [1, 2]] = 1
    mean = tabular.fit_avril(transition, [0] * 5, [1] * 5, constraint=0.3).mean
    assert mean[2] > 0 > mean[1]
    assert mean[1] == pytest.approx(-mean[2], abs=0.02)
    assert tabular.fit_avril(transition, [0] * 50, [1] * 50, constraint=0.3).mean[2] > mean[2]


@pytest.mark.parametrize("kind", ["gaussian", "sampled"])
def test_results_are_drawn_from_saved_and_opened(kind, tmp_path):
    posterior = tabular.GaussianRewards(np.array([1.0, -2]), np.array([[1, 1.2], [1.2, 4]]))
    if kind == "sampled":
        chains = posterior.sample_rewards(KEY, 40_000).reshape(4, -1, 2)
        posterior = tabular.SampledRewards(chains, {"r_hat": 1.0})
    posterior.save(tmp_path)
    opened = tabular.load(tmp_path)
    draws = opened.sample_rewards(KEY, 50_000)
    np.testing.assert_allclose(np.cov(draws.T), [[1, 1.2], [1.2, 4]], rtol=0.04)
    np.testing.assert_allclose(opened.interval(0.9), [[-0.645, -5.29], [2.645, 1.29]], atol=0.07)
    np.testing.assert_allclose(opened.log_prob(np.array([1, -2])), [-0.919, -1.612], atol=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["grid_00", "grid_01", "grid_02"])
def test_valuewalk_matches_independent_draws(shared, name):
    file = np.load(shared / "worlds" / f"{name}.npz")
    data = (file[key] for key in ("transition", "demo_states", "demo_actions"))
    known = (float(file[key]) for key in ("prior_mean", "prior_scale", "beta", "gamma"))
    posterior = tabular.fit_valuewalk(*data, *known)
    pairs = zip(posterior.sample_rewards(KEY, 12_000).T, file["reward_draws"].T, strict=True)
    distances = [wasserstein_distance(*pair) for pair in pairs]
    print(name, np.mean(distances), max(distances), posterior.diagnostics)
    assert posterior.diagnostics["median_ess"] >= 2000
    assert np.mean(distances) <= 0.17
    assert max(distances) <= 0.6
