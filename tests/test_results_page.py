"""The headline tables are those of the recorded runs."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from experiments.reports.results.records import load_records
from experiments.reports.results.table import Results

ROOT = Path(__file__).parents[1]
TASKS = [f"{name}-v5" for name in ("HalfCheetah", "Hopper", "Walker2d", "Ant", "Humanoid")]
SIZES = {"100 steps": "100 steps", "1 trajectory": "1 traj.", "10 trajectories": "10 traj."}
RETUNED = "10, retuned"
SERIES = {
    "QVIRL": "qvirl",
    "ValueWalk": "valuewalk",
    "Cloning": "bc",
    "AVRIL": "avril",
    "AVRIL-DDPG": "avril_ddpg",
    "QVIRL with practice": "qvirl apprentice.name=practice",
    "SQIL": "sqil_ddpg",
    "AIRL": "airl_ddpg",
    "QVIRL, no reward prior": "qvirl_no_prior",
    "QVIRL, no auxiliary data": "qvirl auxiliary.transitions=0",
    "Ensemble of clones": "bc_ensemble",
    "A clone's log density": "bc",
    "control": "bc",
    "no prior": "qvirl_no_prior",
}


@pytest.fixture(scope="module")
def values():
    headline, retuned = (
        Results.of(load_records([ROOT / f"docs/results/{study}.jsonl"])).rows
        for study in ("mujoco", "retuned")
    )

    def of(size, name, metric, task):
        rows, size = (retuned, "10 trajectories") if size == RETUNED else (headline, size)
        series = SERIES[name]
        if series == "bc" and metric.startswith("reward_"):
            # The control is measured in the runs that learn a reward.
            series, metric = "qvirl", metric.replace("reward_", "clone_")
        cell = rows[(rows["size"] == SIZES[size]) & (rows["series"] == series)]
        runs = cell[cell["task"] == task].sort_values("seed")
        assert list(runs["seed"]) in ([0, 1, 2], [0, 1, 2, 3, 4])
        return np.array([metrics[metric] for metrics in runs["metrics"]])

    return of


def assert_is_the_mean(cell, seeds):
    expected = np.mean(seeds), stats.t.ppf(0.975, len(seeds) - 1) * stats.sem(seeds)
    assert [float(x) for x in cell.split("±")] == pytest.approx(expected, abs=0.0051)


def table_after(heading, page, strip=" *"):
    text = (ROOT / page).read_text("utf-8").split(heading, 1)[1]
    lines = text[text.index("| From |") :].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip(strip) for cell in line.split("|")[1:-1]] for line in lines]


@pytest.mark.parametrize(
    ("heading", "metric"),
    [
        ("## Normalised return", "normalized_return"),
        ("## Held-out log likelihood", "log_likelihood"),
        ("## Best actions", "best_action_coverage"),
        ("### Spearman", "reward_spearman_segments"),
        ("### EPIC", "reward_epic"),
        ("### Without shaping", "reward_unshaped_distance"),
    ],
)
def test_each_cell_is_a_mean_with_its_interval(values, heading, metric):
    for size, name, *cells in table_after(heading, "docs/results.md"):
        for task, cell in zip(TASKS, cells, strict=True):
            assert_is_the_mean(cell, values(size, name, metric, task))


def test_differences_are_paired_by_seed_and_bold_if_clear(values):
    metrics = {
        "Return": "normalized_return",
        "Likelihood": "log_likelihood",
        "Spearman": "reward_spearman_segments",
        "EPIC": "reward_epic",
        "Unshaped": "reward_unshaped_distance",
    }
    for size, measure, pair, *cells in table_after("## Paired", "docs/results.md", strip=" "):
        for task, cell in zip(TASKS, cells, strict=True):
            both = [values(size, name, metrics[measure], task) for name in pair.split(" less ")]
            first, second = (seeds[: min(map(len, both))] for seeds in both)
            assert_is_the_mean(cell.strip("*"), first - second)
            assert cell.startswith("**") == (stats.ttest_rel(first, second).pvalue < 0.05)


def test_the_worth_of_survival_is_its_bonus_for_a_whole_episode(values):
    page = (ROOT / "docs/results.md").read_text("utf-8")
    sentence = re.search(r"bonus for staying up is worth ([^:]*?Humanoid)", page)[1]
    stated = {task: float(worth) for worth, task in re.findall(r"([\d.]+) on\s(\w+)", sentence)}
    for task, bonus in {"Hopper": 1, "Walker2d": 1, "Ant": 1, "Humanoid": 5}.items():
        random, expert = (
            values("10 trajectories", "QVIRL", f"{who}_return", f"{task}-v5").mean()
            for who in ("random", "demonstrator")
        )
        assert stated[task] == pytest.approx(
            (1000 * bonus - random) / (expert - random), abs=0.0051
        )


def test_the_readme_has_interquartile_means(values):
    metrics = "normalized_return", "best_action_coverage", "reward_spearman_segments"
    for size, name, *cells in table_after("# qvirl", "README.md"):
        assert cells[0]
        for metric, cell in zip(metrics, cells, strict=True):
            if cell:
                estimate, interval = cell.split(" ", 1)
                runs = np.concatenate([values(size, name, metric, task) for task in TASKS])
                assert float(estimate) == pytest.approx(stats.trim_mean(runs, 0.25), abs=0.0051)
                low, high = json.loads(interval)
                assert low <= float(estimate) <= high
