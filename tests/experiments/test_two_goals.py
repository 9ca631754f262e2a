from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest

import qvirl
from experiments.jobs.studies.rounds import report_rounds
from experiments.tasks.worlds import two_goals as world
from experiments.tasks.worlds.two_goal_scoring import reference_draws, score


@pytest.fixture(scope="module")
def exact():
    return world.two_goal_world(0, 20).exact


def test_values_solve_the_bellman_equation_and_the_kernel_is_the_priors():
    (values,) = world.optimal_values(np.array([[1.0, 2.0]]))
    steps = world.two_goal_world(0, 1).aux
    here, there = (
        np.abs(states[:, None] - world.POSITIONS).sum(2).argmin(1)
        for states in (steps.observations, steps.next_observations)
    )
    rewards = world.PRIOR.mean_at(steps.inputs, 2) + world.bumps(steps.observations) @ [1, 2]
    advantages = rewards + world.GAMMA * values[there] - values[here]
    assert -0.01 < advantages.max() < 1e-3
    at_goals = np.column_stack([world.GOALS, [0, 0]])
    np.testing.assert_allclose(world.PRIOR.covariance(at_goals, at_goals), np.eye(2), atol=1e-3)


def test_the_exact_posterior_has_a_peak_for_each_goal(exact):
    table, worths = exact.reshape(len(world.WORTHS), -1), world.grid()
    np.testing.assert_allclose(table, table.T, atol=1e-4)
    assert exact @ worths.max(1) == pytest.approx(world.TRUE_WORTH, abs=0.4)
    assert exact[np.ptp(worths, axis=1) < 0.5].sum() < 0.05


def test_no_gaussian_can_match_it(exact):
    scores = {
        k: score(v, exact) for k, v in reference_draws(exact, np.random.default_rng(0)).items()
    }
    assert scores["exact"]["sliced_w1"] < 0.06
    assert scores["exact"]["plausible_share"] == pytest.approx(0.95, abs=0.015)
    assert scores["best_elbo_gaussian"]["lesser_goal_share"] < 0.05
    assert scores["best_elbo_gaussian"]["plausible_share"] > 0.85
    assert scores["matched_gaussian"]["plausible_share"] < 0.5
    shifted = score(reference_draws(exact, np.random.default_rng(0))["exact"] + [1, 0], exact)
    assert shifted["sliced_w1"] == pytest.approx(2 / np.pi, abs=0.05)


def fitted_scores(fit, seed):
    truth = world.two_goal_world(seed, 20)
    known = {"prior": world.PRIOR, "beta": world.BETA, "gamma": world.GAMMA}
    posterior = fit(truth.demos, truth.aux, action_bounds=(-1, 1), **known)
    rewards = posterior.reward(world.GOALS, np.zeros((2, 1))).sample(jax.random.key(0), 2000)
    return score(np.linalg.solve(world.bumps(world.GOALS), rewards.T).T, truth.exact)


@pytest.fixture(scope="module", params=[qvirl.fit_qvirl, qvirl.fit_valuewalk])
def scores(request):
    return pd.DataFrame(fitted_scores(request.param, seed) for seed in range(5))


@pytest.mark.slow
def test_both_engines_find_both_peaks_and_weigh_them(scores):
    print(scores.to_string())
    assert scores["lesser_goal_share"].mean() >= 0.35


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="the better goal is overstated, so the share is about 0.6")
def test_most_draws_lie_where_the_exact_posterior_does(scores):
    assert scores["plausible_share"].mean() >= 0.7


@pytest.mark.slow
@pytest.mark.parametrize("seed", [101, 108])
def test_a_peak_that_the_smallest_basis_cannot_express_is_found(seed):
    fit = partial(qvirl.fit_qvirl, seed=seed)
    assert fitted_scores(fit, seed)["lesser_goal_share"] >= 0.35


def test_a_strategys_lead_leaves_out_the_start():
    rounds = {"random": [9, 1, 3], "regret": [9, 2, 6]}
    report = report_rounds({name: [{"score": x} for x in each] for name, each in rounds.items()})
    assert report.metrics == {
        **{"random/score": 3, "random/mean_score": 2},
        **{"regret/score": 6, "regret/mean_score": 4, "regret/score_lead": 2},
    }
    assert report.tables["rounds"].iloc[-1].tolist() == ["regret", 2, "score", 6]
