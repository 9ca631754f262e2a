"""The generated worlds are right, and QVIRL gives their known answers."""

import numpy as np
import pytest

import qvirl
from experiments.tasks.worlds import choice, gaussian_process, linear_quadratic
from experiments.tasks.worlds.scoring import fit_and_score
from experiments.tasks.worlds.world import GAMMA, PRIOR_MEAN, Dynamics, ExactPosterior, World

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


def assert_exact(metrics):
    assert metrics["reward_mean_error"] < 0.15
    assert metrics["best_action_mean_error"] < 0.15
    assert metrics["reward_sd_ratio"] == pytest.approx(1, abs=0.15)
    assert metrics["best_action_sd_ratio"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("seed", "episodes"), [(0, 20), (1, 20), (2, 40), (3, 40)])
def test_quadratic_features_give_the_exact_posterior(seed, episodes, caplog):
    # In world 2, chance alone makes the held-out errors hint at misfit. In 3, the mode is poor.
    world = linear_quadratic.lq_world(seed, episodes)
    assert_exact(fit_and_score(world, features="quadratic", seed=seed))
    assert "pulls the policy" not in caplog.text


@pytest.mark.slow
def test_valuewalk_gives_the_exact_posterior():
    world = linear_quadratic.lq_world(1, episodes=20)
    assert_exact(fit_and_score(world, qvirl.fit_valuewalk, features="quadratic", model=QUICK))


@pytest.mark.slow
def test_the_jacobian_keeps_valuewalk_from_drifting():
    # Without it, this world's mean reward moves by 1.5 sd on no evidence.
    scores = fit_and_score(gaussian_process.gp_world(1002, 0), qvirl.fit_valuewalk, seed=1002)
    assert scores["largest_mean_shift_from_prior"] < 0.4


@pytest.mark.slow
def test_moments_finds_the_exact_mean_but_is_too_narrow():
    # V is quadratic in the weights, so the posterior lies on a curve that no Gaussian can follow.
    world, elbo = linear_quadratic.lq_world(1, episodes=20), qvirl.Elbo("moments")
    metrics = fit_and_score(world, features="quadratic", model=QUICK, elbo=elbo)
    assert metrics["reward_mean_error"] < 0.15
    assert metrics["best_action_mean_error"] < 0.15
    assert 0.5 < metrics["best_action_sd_ratio"] < 0.9


def read_world(path):
    file = np.load(path)
    demos, aux = (
        qvirl.Transitions(
            *(file[f"{kind}_{key}"] for key in ("observations", "actions", "next_observations"))
        )
        for kind in ("demo", "aux")
    )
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


@pytest.mark.full_size
@pytest.mark.parametrize("fit", [qvirl.fit_qvirl, qvirl.fit_valuewalk])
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
def test_valuewalk_on_the_independent_gp_worlds(shared):
    worlds = map(read_world, sorted((shared / "worlds").glob("gp_*.npz")))
    scores = [fit_and_score(world, qvirl.fit_valuewalk) for world in worlds]
    assert max(score["test_reward_r_hat"] for score in scores) <= 1.05
    assert 0.85 <= np.mean([score["reward_coverage"] for score in scores]) <= 0.95
    assert np.mean([score["gain"] for score in scores]) >= 0.25


@pytest.mark.full_size
def test_calibration_on_the_independent_gp_worlds(shared):
    scores = mean_scores(map(read_world, sorted((shared / "worlds").glob("gp_*.npz"))))
    assert 0.85 <= scores["reward_coverage"] <= 0.95
    assert 0.85 <= scores["best_action_coverage"] <= 0.95
    assert scores["gain"] >= 0.27
