import numpy as np
import pytest
from scipy import stats

from experiments.evaluation.calibration import LEVELS, calibration_table, mass_table
from experiments.reports.results.intervals import (
    interquartile_mean,
    mean_interval,
    probability_of_improvement,
)
from experiments.reports.results.records import load_records
from experiments.reports.results.table import Results, describe_seeds
from experiments.tasks.data.sizes import ROLLED_OUT_TRAJECTORIES
from qvirl.data.discrete_actions import Choices
from qvirl.posterior.distributions import Prediction
from tests.experiments.fake_runs import write_run


def results_of(folder):
    return Results.of(load_records([folder]))


def test_the_t_interval_is_scipys():
    values = [0.2, 0.9, 0.4, 0.7]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval([*values, np.nan]) == pytest.approx((0.55, *expected))


def test_two_seeds_give_an_estimate_and_no_interval():
    assert mean_interval([1.0, 3.0]) == pytest.approx((2, np.nan, np.nan), nan_ok=True)
    assert np.isnan(interquartile_mean([np.arange(5.0), np.arange(2.0)]).low)


def test_the_interquartile_mean_resamples_within_tasks():
    assert interquartile_mean([np.array([0, 1, 2, 3]), np.array([4, 5, 6, 99])]).estimate == 3.5
    assert interquartile_mean([np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)
    tasks = np.random.default_rng(0).normal([[0], [1], [3]], 1, (3, 12))

    def statistic(*samples, axis):
        return stats.trim_mean(np.concatenate(samples, axis), 0.25, axis)

    expected = stats.bootstrap(tasks, statistic, method="percentile", random_state=1)
    assert interquartile_mean(tasks)[1:] == pytest.approx(expected.confidence_interval, abs=0.03)


def test_the_probability_of_improvement_is_mann_and_whitneys():
    ours, theirs = [np.array([1, 2, 3]), np.array([9, 9])], [np.array([2, 2.5]), np.array([0, 1])]
    first = stats.mannwhitneyu(ours[0], theirs[0]).statistic / 6
    assert probability_of_improvement(ours, theirs).estimate == pytest.approx((first + 1) / 2)


def test_calibration_curves_tell_right_from_overconfident():
    rng, zeros = np.random.default_rng(0), np.zeros(20_000)
    truth, narrow = rng.normal(size=len(zeros)), Prediction.independent(zeros, zeros + 0.5)
    expected = 2 * stats.norm.cdf(0.5 * stats.norm.ppf((1 + np.array(LEVELS)) / 2)) - 1
    np.testing.assert_allclose(
        calibration_table("", narrow, truth)["coverage"], expected, atol=0.01
    )
    np.testing.assert_allclose(mass_table("", narrow, zeros, zeros + 1)["coverage"], expected)
    choices = Choices(np.log(rng.dirichlet(np.ones(3), len(zeros))))
    curve = calibration_table("", choices, choices.draw(rng))["coverage"]
    np.testing.assert_allclose(curve, LEVELS, atol=0.01)
    assert calibration_table("", choices, rng.integers(3, size=len(zeros)))["coverage"][8] < 0.8


@pytest.mark.parametrize(
    ("change", "label"),
    [
        ({"extra": {"method.gamma": 0.5}}, "bc gamma=0.5"),
        ({"extra": {"demos.noise": 0.3}}, "bc demos.noise=0.3"),
        ({"extra": {"helper": {"name": "x", "a": 1, "b": 2}}}, "bc helper.name=x"),
        ({"inputs": "2" * 10}, "bc inputs=2222222"),
    ],
)
def test_different_settings_are_never_pooled(tmp_path, change, label):
    for seed in range(3):
        write_run(tmp_path, "bc", seed, 1.0)
    write_run(tmp_path, "bc", 3, 0.0, **change)
    means = results_of(tmp_path).metric("normalized_return").groupby("label")["value"].mean()
    assert sorted(means) == [0, 1]
    assert means[label] == 0


def test_offline_runs_are_named_so_even_if_they_are_the_most(tmp_path):
    def write(method, offline):
        extra = {"auxiliary.offline": offline, "auxiliary.transitions": 12 if offline else 150}
        write_run(tmp_path, method, 0, 0.5, extra=extra)

    write("qvirl", True)
    write("bc", True)
    assert set(results_of(tmp_path).rows["series"]) == {"QVIRL", "Cloning"}
    write("qvirl", False)
    results = results_of(tmp_path)
    assert set(results.rows["series"]) == {"QVIRL", "QVIRL (offline)", "Cloning (offline)"}
    assert results.reference == "QVIRL"


def test_a_control_counts_once_a_seed_but_is_never_pooled_across_data(tmp_path):
    write_run(tmp_path, "qvirl", 0, 1.0)
    write_run(tmp_path, "qvirl", 0, 1.0, inputs="2" * 10)
    write_run(tmp_path, "qvirl", 0, 1.0, inputs="2" * 10, size=5)
    write_run(tmp_path, "bc", 0, 1.0, inputs="2" * 10, size=5)
    results = results_of(tmp_path)
    assert results.metric("reward_spearman_segments").query("control")["label"].tolist() == [
        *("clone_control inputs=1111111", "clone_control inputs=2222222", "clone_control")
    ]


def test_a_setting_that_differs_between_methods_or_tasks_is_shown(tmp_path):
    write_run(tmp_path, "bc", 0, 1.0)
    write_run(tmp_path, "bc", 0, 1.0, extra={"env.kwargs": {"mass": 2}})
    write_run(tmp_path, "qvirl", 0, 1.0, extra={"demos.noise": 0})
    results = results_of(tmp_path)
    assert sorted(results.rows[["task_label", "label"]].to_numpy().tolist()) == [
        *(["A-v0", "bc"], ["A-v0", "qvirl demos.noise=0"], ["A-v0 mass=2", "bc"])
    ]
    assert results.history_note() == "Unless a name says otherwise, demos.noise=0.1."


def test_a_setting_that_goes_with_an_environment_is_noted_once(tmp_path):
    for task, noise in ("A-v0", 0.1), ("B-v0", 0.1), ("C-v0", 0.3):
        write_run(tmp_path, "bc", 0, 1.0, task, extra={"demos.noise": noise})
    results = results_of(tmp_path)
    assert set(results.rows["label"]) == {"bc"}
    assert results.seed_note(results.rows) == "The runs have seed 0. C-v0 has demos.noise=0.3."


def test_a_run_from_before_a_setting_existed_has_its_default(tmp_path):
    kernel = {"_target_": "qvirl.RBFKernel"}
    for size, more in (1, {}), (2, {"smoothness": 1.0}), (3, {"smoothness": 3.0}):
        write_run(tmp_path, "qvirl", 0, 1.0, size=size, extra={"method.kernel": kernel | more})
    series = results_of(tmp_path).rows["label"].tolist()
    assert series == ["qvirl", "qvirl", "qvirl kernel.smoothness=3.0"]


def test_a_part_that_only_one_method_has_is_named(tmp_path):
    write_run(tmp_path, "bc", 0, 1.0, extra={"helper": None})
    for seed, steps in enumerate([5, 5, 9]):
        write_run(tmp_path, "qvirl", seed, 1.0, extra={"helper": {"name": "x", "steps": steps}})
    assert sorted(set(results_of(tmp_path).rows["label"])) == [
        *("bc", "qvirl helper.name=x", "qvirl helper.name=x helper.steps=9")
    ]


def test_a_repeated_job_counts_once_and_a_failure_is_counted(tmp_path):
    for seed, score in (0, 1.0), (0, 1.1), (0, None), (1, None), (2, 1.0):
        write_run(tmp_path, "bc", seed, score)
    write_run(tmp_path, "qvirl", 7, None)
    results = results_of(tmp_path)
    note = results.seed_note(results.metric("normalized_return"))
    for words in "seeds 0 to 2", "Cloning on A from 1 trajectory, 2 of 3", "0 of 1 runs":
        assert words.lower() in note.lower()
    assert describe_seeds([5, 0, 1, 2, 3, 9, 10]) == "seeds 0 to 3, 5, 9, 10"


def test_a_note_names_whole_methods_first_and_then_the_odd_cell(tmp_path):
    for task in "A-v0", "B-v0", "C-v0":
        for method in "avril", "bc", "qvirl":
            short = method == "avril" or (method, task) == ("bc", "B-v0")
            for seed in range(1 if short else 2):
                write_run(tmp_path, method, seed, 1.0, task)
    results = results_of(tmp_path)
    note = "The runs have seeds 0, 1, but seed 0 for AVRIL and Cloning on B."
    assert results.seed_note(results.rows) == note


def test_the_default_size_and_the_same_size_by_hand_are_one_job(tmp_path):
    for size in None, 10:
        write_run(tmp_path, "bc", 0, 1.0, size=size)
    assert results_of(tmp_path).rows["size"].tolist() == [f"{ROLLED_OUT_TRAJECTORIES} trajectories"]


def test_an_export_holds_all_that_reports_read(qvirl_command, tmp_path):
    write_run(tmp_path / "runs", "bc", 0, 1.0, extra={"method.own": 1})
    write_run(tmp_path / "runs", "qvirl", 0, None)
    write_run(tmp_path / "runs", "qvirl", 1, 0.5, size=3)
    assert qvirl_command("export", tmp_path / "runs", "--out", tmp_path / "runs.jsonl") == 0
    expected = [
        {key: value for key, value in record.items() if key != "folder"}
        for record in load_records([tmp_path / "runs"])
    ]
    assert load_records([tmp_path / "runs.jsonl"]) == expected
    (tmp_path / "runs.jsonl").write_text('{"export_version": 99}')
    assert "newer qvirl" in qvirl_command("figures", tmp_path / "runs.jsonl")
