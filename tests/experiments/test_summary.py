"""`qvirl summary`, and the choices of runs that all reports share."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.evaluation.rewards import METHOD_METRICS
from experiments.reports.results.measures import MEASURES, format_metrics
from experiments.reports.results.names import display_names
from tests.experiments.fake_runs import write_pool_run, write_run

RETURN = "--markdown", "--metrics", "normalized_return"
SCORES = {
    ("qvirl", "A-v0"): [0.9, 1.0, 0.8],
    ("qvirl", "B-v0"): [0.1, 0.5, 0.3],
    ("bc", "A-v0"): [0.5, 0.62, 0.4],
    ("bc", "B-v0"): [0.4, 0.1, 0.2],
    ("valuewalk", "A-v0"): [0.7, None, 0.9],
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    for (method, task), scores in SCORES.items():
        for seed, score in enumerate(scores):
            write_run(root, method, seed, score, task)
    return root


@pytest.fixture
def table(qvirl_command, capsys):
    def cells(*arguments):
        assert qvirl_command("summary", *arguments) == 0
        head, _, *body = capsys.readouterr().out.splitlines()
        return [[cell.strip() for cell in line[1:-1].split(" | ")] for line in (head, *body)]

    return cells


def with_interval(values):
    reach = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.2f} ± {reach:.2f}"


def test_one_metric_is_tabulated_by_method_and_task(table, runs):
    assert table(runs, *RETURN) == [
        ["Method", "A", "B"],
        ["QVIRL", *(with_interval(SCORES["qvirl", task]) for task in ("A-v0", "B-v0"))],
        ["ValueWalk", "0.80 (2 of 3)", ""],
        ["Cloning", *(with_interval(SCORES["bc", task]) for task in ("A-v0", "B-v0"))],
    ]


def test_differences_are_paired_by_seed_and_bold_if_clear(table, runs):
    head, _, row = table(runs, *RETURN, "--differences", "--reference", "bc")[:3]
    assert (head[0], row[0]) == ("Cloning minus", "ValueWalk")
    first, second = (np.subtract(SCORES["qvirl", t], SCORES["bc", t]) for t in ("A-v0", "B-v0"))
    expected = ["Cloning", f"**{with_interval(first)}**", with_interval(second)]
    assert table(runs, *RETURN, "--differences")[-1] == expected


def test_methods_are_pooled_only_over_tasks_that_they_share(table, runs):
    rows = {tuple(row[:2]): row[2] for row in table(runs, *RETURN, "fit_seconds", "--pooled")[1:]}
    assert [method for task, method in rows if task == "A and B"] == ["QVIRL", "Cloning"]
    assert rows["A", "QVIRL"] == with_interval(SCORES["qvirl", "A-v0"])
    assert rows["A", "ValueWalk"] == "0.80 (2 of 3)"
    estimate, *ends = map(
        float, rows["A and B", "QVIRL"].translate(str.maketrans("", "", "[,]")).split()
    )

    def middle_half(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis)

    both = SCORES["qvirl", "A-v0"], SCORES["qvirl", "B-v0"]
    expected = stats.bootstrap(both, middle_half, method="percentile", random_state=1)
    assert estimate == pytest.approx((0.3 + 0.5 + 0.8 + 0.9) / 4, abs=0.0051)
    assert ends == pytest.approx(expected.confidence_interval, abs=0.03)


def test_worlds_are_averaged_apart_from_tasks_and_beside_their_controls(table, tmp_path):
    scores = [0.9, 0.2, 0.8, 0.95]
    for world, score in zip([10, 2, 1, 0], scores, strict=True):
        write_pool_run(tmp_path, "qvirl", 0, score, world)
    write_pool_run(tmp_path, "qvirl", 0, 0.5, "A-v0")
    metrics = "--metrics", "pool_reward_spearman_segments", "leading_term_true"
    assert table(tmp_path, "--markdown", "--pooled", *metrics)[4:] == [
        ["4 worlds", "QVIRL", with_interval(scores), with_interval([1, 0, 1, 1])],
        ["4 worlds", "Log-density control", "0.30 ± 0.00", ""],
        ["4 worlds", "Elapsed-time control", "0.10 ± 0.00", ""],
    ]
    assert table(tmp_path, *RETURN)[0][1:] == ["A", "World 0", "World 1", "World 2", "World 10"]


def test_the_terminal_sets_methods_side_by_side(qvirl_command, runs, capsys, tmp_path):
    assert qvirl_command("summary", runs, "--csv", tmp_path / "all.csv") == 0
    first, second, notes = capsys.readouterr().out.split("\n\n")
    assert first.startswith("A from 1 trajectory")
    assert "0.90 +- 0.25" in next(line for line in first.splitlines() if line.startswith("QVIRL"))
    assert "Cloning" in second
    assert "Of ValueWalk on A from 1 trajectory, 2 of 3 runs finished" in notes
    written = pd.read_csv(tmp_path / "all.csv").query("group == 'method=bc env.id=B-v0'")
    assert written["normalized_return"].tolist() == SCORES["bc", "B-v0"]


def test_runs_are_selected_and_named(table, runs):
    options = "--select", "method!=valuewalk", "env=A-v0", "seed=0,1", "--name", "bc", "a|b *c* <i>"
    assert table(runs, *RETURN, *options)[1:] == [["QVIRL", "0.95"], [r"a\|b \*c\* \<i\>", "0.56"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--select", "metod=bc"], "Did you mean method?"),
        (["--select", "method=qvril"], "Did you mean qvirl?"),
        (["--select", "method"], "KEY=VALUE"),
        (["--select", "demos.noise!=0.1"], "no run is left"),
        (["--metrics", "normalised_return"], "Did you mean normalized_return?"),
        (["--reference", "avril"], "no avril, but qvirl; valuewalk; bc"),
        (["--name", "avril", "X"], "have no avril"),
        (["--name", "bc", "QVIRL"], "the same name"),
        (["--select", "method=bc", "--differences", "--metrics", "fit_seconds"], "nothing to"),
    ],
)
def test_a_wrong_choice_is_named(qvirl_command, runs, options, message):
    assert message in qvirl_command("summary", runs, *options)


def test_a_rerun_after_a_fix_leaves_no_ghost_even_if_it_fails(table, tmp_path):
    for seed, (before, after) in enumerate([(None, 0.8), (0.1, 0.6), (0.1, None)]):
        write_run(tmp_path, "bc", seed, before, inputs="9" * 10)
        write_run(tmp_path, "bc", seed, after, inputs="2" * 10, started="2026-02")
    assert table(tmp_path, *RETURN)[1:] == [["Cloning", "0.70 (2 of 3)"]]
    assert len(table(tmp_path, *RETURN, "--all-versions")[1:]) == 2


def test_names_are_words_and_never_merge_two_series():
    labels = "qvirl apprentice.name=practice", "bc model.evaluation_size=5", "qvirl/Fork-v0", "mine"
    assert list(display_names(labels, {"mine": "My method"}).values()) == [
        *("QVIRL with practice", "Cloning with model evaluation size 5", "Fork", "My method")
    ]
    assert list(display_names(["Ant-v4", "Ant-v5"], {}).values()) == ["Ant-v4", "Ant-v5"]


def test_reports_know_the_reward_metrics_by_the_evaluations_names():
    assert {name for name in MEASURES if name.startswith(("pool", "leading"))} == {*METHOD_METRICS}


def test_a_fit_ends_with_a_few_metrics_under_headings():
    metrics = {"return": 3000.0, "normalized_return": 0.912, "log_likelihood": None, "beta": 2.0}
    metrics |= {"pool_reward_spearman_segments": 0.95, "pool_clone_spearman_segments": 0.4}
    assert [" ".join(line.split()) for line in format_metrics(metrics).splitlines()] == [
        "Reward",
        "Reward agreement over segments 0.95 (a clone's log density: 0.40)",
        "Policy",
        "Normalised return 0.91",
        "result.json has 3 more.",
    ]
    assert format_metrics({"best_action_shift": 0.25}).split() == ["best_action_shift", "0.25"]
