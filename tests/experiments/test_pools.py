"""What a pool holds, and what the metrics on it make of rewards whose faults are known."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from experiments.evaluation import pools
from experiments.evaluation.pools import Pool
from experiments.evaluation.report import Report, format_reasons
from experiments.evaluation.reward_intervals import good_and_bad, interval_metrics, pair_metrics
from experiments.evaluation.rewards import agreement, judge_reward, leading_term
from experiments.tasks.rewards.worlds import World
from experiments.tasks.simulation.simulator import Simulator
from qvirl import Transitions
from qvirl.posterior.distributions import Prediction
from qvirl.storage import load_model


def episode(rewards):
    """The observation is the true reward."""
    states = np.array(rewards, float)[:, None]
    return Transitions(states, 0 * states, states, rewards=rewards)


def believing(sampler):
    """A policy whose draws of the reward are `sampler(rng, count, observations)`."""

    def reward(observations, actions):
        draws = sampler(np.random.default_rng(0), 200, observations)
        return Prediction(draws.mean(0), draws.var(0), lambda *a: sampler(*a, observations))

    return SimpleNamespace(reward=reward)


def exactly(function):
    return believing(lambda rng, count, s: np.tile(function(s[:, 0]), (count, 1)))


@pytest.fixture(scope="module")
def falls():
    """Longer episodes earn a little less at each step, and more in all."""
    rng = np.random.default_rng(0)
    return [episode(2 - n / 100 + rng.normal(0, 0.01, n)) for n in range(10, 90, 10)]


def test_only_whole_episodes_see_a_wrong_bonus_for_survival(falls):
    right, wrong = (
        judge_reward(exactly(f), falls, segment_length=5).metrics
        for f in (lambda r: 3 * r, lambda r: r - 5)
    )
    for kind in "pearson_steps", "spearman_steps", "spearman_segments":
        assert [each[f"pool_reward_{kind}"] for each in (right, wrong)] == pytest.approx([1, 1])
    assert right["pool_reward_spearman_episodes"] == pytest.approx(1)
    assert wrong["pool_reward_spearman_episodes"] == pytest.approx(-1)
    assert (right["pool_pairs_right"], wrong["pool_pairs_right"]) == (1, 0)
    assert right["pool_constant_spearman_episodes"] == pytest.approx(1)
    assert right["pool_constant_spearman_segments"] == 0


def test_pearson_sees_a_bent_reward_that_spearman_does_not():
    steps = episode([-1, 0, 1])
    metrics = agreement("r", np.array([0.0, 1, 5]), [steps], 1)
    assert metrics["r_spearman_steps"] == pytest.approx(1)
    assert metrics["r_pearson_steps"] == pytest.approx(5 / 28**0.5)


def test_segments_stay_inside_episodes():
    episodes = [episode([100, 1, 1]), episode([100, 2, 2]), episode([100, 3, 3])]
    scores = np.array([900.0, 1, 1, 0, 2, 2, -900, 3, 3])
    assert agreement("r", scores, episodes, 2)["r_spearman_segments"] == pytest.approx(1)


def test_the_time_since_the_start_ranks_a_reward_that_only_builds_up():
    building = [episode(np.sqrt(np.arange(n))) for n in (6, 9)]
    level = [episode(np.full(6, height)) for height in (1, 2)]
    for pool, expected in (building, 1), (level, 0):
        metrics = judge_reward(object(), pool, segment_length=3).metrics
        assert metrics["pool_elapsed_spearman_segments"] == pytest.approx(expected)


@pytest.mark.parametrize(("stated_sd", "expected"), [(0.2, 0.9), (0.05, 0.32)])
def test_coverage_is_that_of_the_errors_whatever_each_draws_scale_and_offset(stated_sd, expected):
    """The mean errs with sd 0.2, so intervals for an sd of 0.05 hold |z| < 0.41."""
    rng = np.random.default_rng(0)
    mean = rng.normal(size=(3000, 1))
    steps = Transitions(mean, 0 * mean, mean, rewards=mean[:, 0] + rng.normal(0, 0.2, 3000))

    def sampler(rng, count, s):
        draws = s[:, 0] + rng.normal(0, stated_sd, (count, len(s)))
        return rng.lognormal(0, 2, (count, 1)) * draws + rng.normal(0, 50, (count, 1))

    metrics = interval_metrics(believing(sampler), steps)
    assert metrics["pool_reward_coverage"] == pytest.approx(expected, abs=0.04)
    width = 2 * 1.645 * stated_sd / np.hypot(1, stated_sd)
    assert metrics["pool_reward_width"] == pytest.approx(width, rel=0.03)


def test_doubt_about_the_scale_does_not_save_a_backwards_reward(falls):
    backwards = believing(lambda rng, count, s: -rng.lognormal(0, 2, (count, 1)) * s[:, 0])
    metrics = interval_metrics(backwards, Transitions.concatenate(falls))
    assert metrics["pool_reward_coverage"] == 0
    assert metrics["pool_reward_width"] < 1e-6


def test_the_band_of_a_right_reward_lies_on_the_truth(falls):
    table = good_and_bad(exactly(lambda r: 7 * r - 3), falls)
    np.testing.assert_allclose(table["low"], table["true"], atol=1e-4)
    assert table["rollout"].value_counts().to_dict() == {"good": 80, "bad": 50}


def test_pairs_by_hand():
    pool = [episode([r]) for r in (0, 1, 1, 2)]
    mean, sd = np.array([0.0, 10, -10, 10.5]), np.ones(4)

    def returns(episodes):
        assert all(each.rewards is None for each in episodes)
        return Prediction.independent(mean, sd)

    # The tie (1, 2) does not count, (1, 3) is in doubt, and (0, 2) is ordered wrongly.
    metrics = pair_metrics(SimpleNamespace(returns=returns), pool).metrics
    assert metrics == {"pool_pairs_ordered": 4 / 5, "pool_pairs_right": 3 / 4}


def test_an_error_that_all_steps_share_is_not_averaged_away(falls):
    unsure_of_sign = believing(lambda rng, count, s: rng.normal(0.5, 1, (count, 1)) * s[:, 0])
    report = pair_metrics(unsure_of_sign, falls)
    assert report.metrics == {"pool_pairs_ordered": 0, "pool_pairs_right": None}
    assert "no pair" in report.not_computed["pool_pairs_right"]


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (["alive", "forward velocity^2", "leg angle"], 1),
        (["leg angle", "forward velocity"], 0),
        (["obs_5", "obs_2"], None),
    ],
)
def test_the_leading_term(terms, expected):
    policy = SimpleNamespace(summary=lambda: pd.DataFrame(index=terms))
    assert leading_term(policy, ["forward velocity"]).metrics == {"leading_term_true": expected}


def test_every_missing_metric_has_a_reason(falls):
    report = judge_reward(object(), falls)
    assert report.not_computed["pool_reward_coverage"] == "the method learns no reward"
    report = Report({"a": None, "b": 1.0})
    report.skip("it rained", "c", "d")
    assert format_reasons(report.not_computed)[1:] == ["Not computed, because it rained: c, d"]
    assert list(report.not_computed) == ["a", "c", "d"]


@pytest.mark.parametrize(
    ("simulator", "worlds"),
    [
        (Simulator("Hopper-v5", {}), [101, 105, 109]),
        (World.numbered(105), [101, 109]),
        (World.numbered(5), [1, 9, 13, 17]),
    ],
    ids=["task", "tuning world", "reported world"],
)
def test_only_reported_worlds_are_judged_on_reported_worlds(simulator, worlds, monkeypatch):
    read = []
    monkeypatch.setattr(pools, "load_model", lambda path: read.append(path) or load_model(path))
    episodes = Pool(simulator, 1, 2).other_behaviour()
    found = [path.parts[-3] for path in read if path.parts[-3].startswith("world")]
    assert found == [f"world{world}" for world in worlds]
    assert len(episodes) == 2 + 5 + 1 + len(worlds)
    assert not episodes[1].actions.any()


def test_shipped_policies_read_another_layout_by_name():
    usual = Simulator("Ant-v5", {})
    options = {"exclude_current_positions_from_observation": False}
    other = Simulator("Ant-v5", options | {"include_cfrc_ext_in_observation": False})
    states = np.random.default_rng(0).normal(size=(3, 107))
    expected = load_model(pools.SHIPPED / "Ant-v5/1/model").act(states[:, 2:])
    for simulator, seen in (usual, states[:, 2:]), (other, states[:, :29]):
        np.testing.assert_allclose(Pool(simulator).shipped_expert()(seen), expected, atol=1e-5)


@pytest.mark.parametrize(("task", "count"), [("CartPole-v1", 1), ("MountainCarContinuous-v0", 2)])
def test_a_task_with_nothing_shipped_has_what_can_be_made(task, count):
    pool = Pool(Simulator(task, {}), 1, 3)
    assert pool.shipped_expert() is None
    assert len(pool.other_behaviour()) == count
