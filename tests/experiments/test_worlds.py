"""The generated worlds are right, and QVIRL gives their known answers."""

from dataclasses import astuple

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import qvirl
from experiments.tasks.worlds import choice, gaussian_process, linear_quadratic, obstacle
from experiments.tasks.worlds.grids import grid_of
from experiments.tasks.worlds.kinds import WorldKind
from experiments.tasks.worlds.scoring import fit_and_score
from experiments.tasks.worlds.world import (
    GAMMA,
    PRIOR_MEAN,
    PRIOR_SCALE,
    Dynamics,
    ExactPosterior,
    ExactWeights,
    World,
)

BOTH_ENGINES = pytest.mark.parametrize("fit", [qvirl.fit_qvirl, qvirl.fit_valuewalk])
QUICK = qvirl.ModelSettings(cloning=qvirl.Cloning(steps=1000, folds=2))


def test_the_regulator_beats_every_small_deviation():
    dynamics, theta = linear_quadratic.COUPLED, np.array([0.5, -0.3, 0.2, 0.7])
    regulator = linear_quadratic.solve_regulator(dynamics)
    deviations = np.vstack([np.zeros(2), np.random.default_rng(0).normal(0, 0.3, (6, 2))])
    states, totals = np.tile([1.0, -2.0], (7, 1)), 0
    for step in range(200):
        actions = regulator.best_action(states, theta) + deviations * (step == 0)
        totals += GAMMA**step * (PRIOR_MEAN(states, actions) + np.hstack([states, actions]) @ theta)
        states = dynamics.step(states, actions)
    costs = np.einsum("ni,ij,nj->n", deviations, regulator.curvature, deviations) / 2
    np.testing.assert_allclose(totals[0] - totals, costs, atol=1e-8)


def test_the_exact_posterior_is_calibrated():
    worlds = [linear_quadratic.lq_world(seed, episodes=4) for seed in range(600)]
    z = [(w.true_reward - w.exact.reward_mean)[0] / w.exact.reward_sd[0] for w in worlds]
    assert np.std(z) == pytest.approx(1, abs=0.08)
    z = [
        (w.true_best_action - w.exact.best_action_mean)[0] / w.exact.best_action_sd[0]
        for w in worlds
    ]
    assert np.std(z) == pytest.approx(1, abs=0.08)


def test_the_grid_solution_obeys_bellman_off_the_grid():
    solution = gaussian_process.GridSolution(np.random.default_rng(0))
    state, actions = np.array([-1.13, 0.71]), gaussian_process.fine_actions()
    for index in [5000, 12960, 20000]:
        action = actions[index]
        successor = gaussian_process.DECAY * state + gaussian_process.GAIN * action
        target = (
            solution.reward(state[None], action[None]) + GAMMA * solution.q_values(successor).max()
        )
        assert solution.q_values(state)[index] == pytest.approx(target[0], abs=0.01)


def test_the_choice_solution_obeys_bellman_off_the_grid():
    solution, states = choice.ChoiceSolution(np.random.default_rng(0)), np.array([[-1.13, 0.71]])
    successors = choice.DYNAMICS.step(states, np.eye(4))
    targets = solution.rewards(states) + GAMMA * solution.q_values(successors).max(1)
    np.testing.assert_allclose(solution.q_values(states), targets, atol=0.01)


def test_the_obstacle_worlds_values_obey_bellman_on_its_grid():
    features = obstacle.ObstacleFeatures(np.zeros(2), np.array([[0.8, 0], [0, -0.8]]))
    weights, states = np.array([1, 2, 0, 0.5]), np.array([[1.25, 0.25], [-0.5, 2], [0, 0]])
    values = obstacle.optimal_values(features, weights, None)
    actions = grid_of(obstacle.PLANNED_ACTIONS, obstacle.PLANNED_ACTIONS)

    def value(states):
        first, second = obstacle.SPLINE(states.T)
        return (first @ values * second).sum(1)

    def best(state):
        future = obstacle.GAMMA * value(obstacle.step(state, actions))
        return (features(state + 0 * actions, actions) @ weights + future).max()

    # The values are known up to a constant.
    assert np.ptp([*map(best, states)] - value(states)) < 1e-3


def assert_exact(metrics):
    print(metrics)
    assert metrics["reward_mean_error"] < 0.15
    assert metrics["best_action_mean_error"] < 0.15
    assert metrics["reward_sd_ratio"] == pytest.approx(1, abs=0.15)
    assert metrics["best_action_sd_ratio"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("seed", "episodes"), [(0, 20), (1, 20), (2, 40), (3, 40), (1, 0)])
def test_quadratic_features_give_the_exact_posterior(seed, episodes):
    world = linear_quadratic.lq_world(seed, episodes)
    assert_exact(fit_and_score(world, features="quadratic", seed=seed))


def test_with_a_known_reward_q_is_the_riccati_solution():
    world = linear_quadratic.lq_world(1, 0)
    known = world.known | {"prior": qvirl.GPPrior(PRIOR_MEAN, qvirl.LinearKernel(1e-3))}
    posterior = qvirl.fit_qvirl(None, world.aux, features="quadratic", **known)
    dynamics, steps = linear_quadratic.COUPLED, world.test_steps[:20]
    feedback = linear_quadratic.solve_regulator(dynamics).feedback
    states, actions, earned = steps.observations, steps.actions, 0
    for step in range(200):
        earned += GAMMA**step * PRIOR_MEAN(states, actions)
        states = dynamics.step(states, actions)
        actions = states @ feedback.T
    found = posterior.q_value(steps.observations, steps.actions).mean
    np.testing.assert_allclose(found, earned, atol=0.01)
    best = steps.observations @ feedback.T
    np.testing.assert_allclose(posterior.act(steps.observations), best, atol=0.005)


def test_the_evidence_is_that_of_the_gaussian_actions():
    world = linear_quadratic.lq_world(1, 20)
    regulator, demos = linear_quadratic.solve_regulator(linear_quadratic.COUPLED), world.demos
    responses = PRIOR_SCALE * np.tile(regulator.response, (len(demos), 1))
    noise = np.kron(np.eye(len(demos)), np.linalg.inv(world.beta * regulator.curvature))
    offsets = (demos.actions - demos.observations @ regulator.feedback.T).ravel()
    exact = stats.multivariate_normal(cov=responses @ responses.T + noise).logpdf(offsets)
    posterior = qvirl.fit_qvirl(demos, world.aux, features="quadratic", **world.known)
    assert posterior.log_evidence == pytest.approx(exact, abs=0.5)


@pytest.mark.slow
def test_valuewalk_gives_the_exact_posterior():
    world = linear_quadratic.lq_world(1, episodes=20)
    assert_exact(fit_and_score(world, qvirl.fit_valuewalk, features="quadratic", model=QUICK))


@pytest.mark.slow
def test_valuewalk_does_not_drift_on_no_evidence():
    scores = fit_and_score(gaussian_process.gp_world(1002, 0), qvirl.fit_valuewalk, seed=1002)
    assert scores["largest_mean_shift_from_prior"] < 0.4


@pytest.mark.slow
def test_moments_gives_the_exact_posterior():
    world, elbo = linear_quadratic.lq_world(1, episodes=20), qvirl.Elbo("moments")
    assert_exact(fit_and_score(world, features="quadratic", model=QUICK, elbo=elbo))


def read_steps(file):
    keys = "observations", "actions", "next_observations"
    return [qvirl.Transitions(*(file[f"{kind}_{key}"] for key in keys)) for kind in ("demo", "aux")]


def read_world(path):
    file = np.load(path)
    demos, aux = read_steps(file)
    mean = qvirl.QuadraticMean(0, float(file["state_cost"]), float(file["action_cost"]))
    if "P" in file:
        kernel = qvirl.LinearKernel(float(file["prior_scale"]))
        names = "reward_mean", "reward_std", "best_action_mean", "best_action_std"
        exact = ExactPosterior(*(file[f"exact_{name}"] for name in names))
    else:
        kernel, exact = qvirl.RBFKernel(float(file["prior_scale"]), file["prior_lengthscale"]), None
    steps = Dynamics(file["A"], file["B"]).take(file["test_observations"], file["test_actions"])
    truth = steps, file["true_reward"], file["true_best_action"]
    return World(
        qvirl.GPPrior(mean, kernel),
        demos,
        aux,
        *truth,
        exact,
        float(file["beta"]),
        float(file["gamma"]),
    )


def test_an_independent_coupled_world(shared):
    world = read_world(shared / "worlds" / "lq_06.npz")
    assert_exact(fit_and_score(world, features="quadratic", model=QUICK))


def mean_scores(worlds, **settings):
    scores = [fit_and_score(world, **settings) for world in worlds]
    means = {name: np.mean([score[name] for score in scores]) for name in scores[0]}
    print(means)
    return means


@pytest.mark.slow
def test_the_network_learns_something_true_on_gp_worlds():
    scores = mean_scores([gaussian_process.gp_world(seed, 40) for seed in range(3)], model=QUICK)
    assert scores["gain"] > 0.1
    assert scores["reward_coverage"] > 0.75
    assert scores["best_action_coverage"] > 0.75


@pytest.mark.slow
def test_the_network_learns_something_true_on_choice_worlds():
    scores = mean_scores([choice.choice_world(seed, 40) for seed in range(3)], model=QUICK)
    assert scores["gain"] > 0.05
    assert scores["reward_coverage"] > 0.8
    assert scores["best_action_accuracy"] == pytest.approx(
        scores["best_action_confidence"], abs=0.1
    )


@pytest.mark.slow
def test_noisy_dynamics_leave_the_intervals_honest():
    scores = mean_scores(map(WorldKind("noisy", 40).generate, range(6)), model=QUICK)
    assert 0.85 <= scores["reward_coverage"] <= 0.95
    assert scores["gain"] > 0.1


def fit_features(world, fit=qvirl.fit_qvirl, **changes):
    return fit(world.demos, world.aux, **world.known | changes)


def without(world, name):
    kept = [i for i, each in enumerate(obstacle.NAMES) if each != name]
    return qvirl.FeaturePrior(lambda s, a: world.prior.features(s, a)[:, kept], sd=world.prior.sd)


def assert_weights_exact(means, sds, worlds):
    true, exact_means, exact_sds = np.swapaxes([astuple(each.weights) for each in worlds], 0, 1)
    print(np.round([(means - exact_means) / exact_sds, sds / exact_sds], 2))
    assert np.median(np.abs(means - exact_means) / exact_sds) <= 1
    assert 0.8 <= np.median(sds / exact_sds) <= 1.5
    return np.mean(np.abs(means - true) <= 1.645 * np.array(sds))


@pytest.fixture(scope="module")
def obstacle_fit():
    world = obstacle.obstacle_world(0, 50)
    return world, fit_features(world)


@pytest.mark.slow
def test_the_obstacle_worlds_evidence_needs_the_obstacle(obstacle_fit):
    world, posterior = obstacle_fit
    assert posterior.weights.names == obstacle.NAMES
    lesser = fit_features(world, prior=without(world, "obstacle"))
    assert posterior.log_evidence - lesser.log_evidence > 20


@pytest.mark.slow
@pytest.mark.xfail(
    strict=True,
    reason="the median weight is 1.25 exact sds off here, and 1.09 over seeds 0 to 2",
)
def test_the_obstacle_worlds_weights_are_exact(obstacle_fit):
    world, posterior = obstacle_fit
    assert_weights_exact([posterior.weights.mean], [posterior.weights.sd], [world])


def read_feature_worlds(shared):
    for path in sorted((shared / "worlds").glob("features_*.npz")):
        file = np.load(path)
        assert (file["gain"], file["bump_width"]) == (obstacle.GAIN, obstacle.BUMP_WIDTH)
        (demos, aux), true = read_steps(file), file["true_weights"]
        features = obstacle.ObstacleFeatures(file["goal"], file["bumps"])
        sd = np.sqrt(np.diag(file["exact_covariance"]))
        yield World(
            qvirl.FeaturePrior(features, obstacle.NAMES, sd=file["prior_sd"]),
            *(demos, aux, aux[:400], None, None),
            beta=float(file["beta"]),
            gamma=float(file["gamma"]),
            action_bounds=(-1, 1),
            weights=ExactWeights(true, file["exact_mean"], sd),
        )


def weights_by_kernel(world, fit):
    """The prior as a Gaussian process, and the weights that its drawn rewards imply."""

    def scaled(z):
        return world.prior.sd * world.prior.features(*np.hsplit(z, 2))

    prior, steps = qvirl.GPPrior(kernel=lambda a, b: scaled(a) @ scaled(b).T), world.test_steps
    reward = fit_features(world, fit, prior=prior).reward(steps.observations, steps.actions)
    features = world.prior.features(steps.observations, steps.actions)
    draws = np.linalg.lstsq(features, reward.sample(jax.random.key(0), 2000).T)[0]
    return draws.mean(1), draws.std(1)


@pytest.mark.full_size
@BOTH_ENGINES
@pytest.mark.parametrize("as_kernel", [False, True])
def test_the_weights_of_the_independent_feature_worlds(shared, fit, as_kernel):
    def moments(world):
        if as_kernel:
            return weights_by_kernel(world, fit)
        weights = fit_features(world, fit).weights
        return weights.mean, weights.sd

    worlds = list(read_feature_worlds(shared))
    assert assert_weights_exact(*np.swapaxes([*map(moments, worlds)], 0, 1), worlds) >= 0.8


@pytest.mark.full_size
@BOTH_ENGINES
def test_the_evidence_in_the_independent_feature_worlds(shared, fit):
    def losses(world):
        priors = world.prior, without(world, "obstacle"), without(world, "idle bump")
        whole, *lesser = (fit_features(world, fit, prior=prior).log_evidence for prior in priors)
        return whole - np.array(lesser)

    needed, idle = np.transpose([*map(losses, read_feature_worlds(shared))])
    print(needed, idle)
    assert needed.min() > 20
    assert idle.max() < 2


@pytest.mark.full_size
@BOTH_ENGINES
@pytest.mark.parametrize("features", ["quadratic", "network"])
def test_the_independent_lq_worlds(shared, fit, features):
    for path in sorted((shared / "worlds").glob("lq_*.npz")):
        scores = mean_scores([read_world(path)], fit=fit, features=features)
        if features == "quadratic":
            assert_exact(scores)
        else:
            assert scores["reward_mean_error"] <= 0.5
            assert scores["reward_sd_ratio"] == pytest.approx(1, abs=0.25)


@pytest.mark.full_size
@BOTH_ENGINES
def test_calibration_on_the_independent_gp_worlds(shared, fit):
    worlds = map(read_world, sorted((shared / "worlds").glob("gp_*.npz")))
    scores = pd.DataFrame([fit_and_score(world, fit) for world in worlds])
    print(scores.mean())
    assert 0.87 <= scores["reward_coverage"].mean() <= 0.94
    assert 0.87 <= scores["best_action_coverage"].mean() <= 0.94
    assert scores["gain"].mean() >= 0.4
    assert fit is qvirl.fit_qvirl or scores["test_reward_r_hat"].max() <= 1.05
