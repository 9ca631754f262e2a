"""The sentences that open the review."""

from pathlib import Path

import pytest

from experiments.reports.results.selection import load_results
from experiments.reports.review.verdict import verdict
from tests.experiments.fake_runs import write_pool_run, write_run


def sentences(folder, **choices):
    return [" ".join(each.clauses) for each in verdict(load_results([folder], **choices))]


def write_study(root, means, spread=0.01, seeds=3):
    for method, by_task in means.items():
        for task, mean in zip(("A-v0", "B-v0"), by_task, strict=True):
            for seed in range(seeds):
                sign = 1 if method == "qvirl" else -1
                score = mean + sign * spread * (seed - 1)
                write_run(root, method, seed, score, task, best_action_coverage=min(mean, 0.9))


def test_a_clear_winner_is_named_with_its_margin_and_its_worst_task(tmp_path):
    write_study(tmp_path, {"qvirl": (0.9, 0.7), "avril": (0.3, 0.1)})
    overall, reward, _, weak, bars = sentences(tmp_path)
    assert "QVIRL scores highest in each of the 2 comparisons below, clearly so in all" in overall
    assert "QVIRL (0.80) is clearly ahead of AVRIL (0.20), with the best control at 0.50" in reward
    assert "reward agreement is 0.70 on B" in weak
    assert "0.70 to 0.90 of best actions (overconfident, most of all on B)" in bars


def test_bad_news_is_told(tmp_path):
    write_study(tmp_path, {"qvirl": (0.4, -0.3), "avril": (0.3, 0.5)})
    write_run(tmp_path, "qvirl", 3, None, "B-v0")
    overall, reward, _, weak, _ = sentences(tmp_path)
    assert "AVRIL scores highest" in overall
    assert "no learned reward beats the best control" in overall
    assert "AVRIL (0.40) is clearly ahead of QVIRL (0.05)" in reward
    for words in "-0.30 (backwards) on B", "beats it in 3 of 4", "1 of 13 fits failed":
        assert words in weak
    assert "AVRIL's reward agreement is 0.30 on A" in sentences(tmp_path, reference="avril")[3]


@pytest.mark.parametrize(("seeds", "words"), [(3, "within noise of"), (2, "too few seeds")])
def test_a_lead_that_may_be_luck_is_not_called_clear(tmp_path, seeds, words):
    write_study(tmp_path, {"qvirl": (0.95, 0.95), "avril": (0.6, 0.6)}, 0.5 * (seeds - 2), seeds)
    overall, reward, *_ = sentences(tmp_path)
    assert "clearly so in none" in overall
    assert words in reward


def test_a_tie_at_the_top_does_not_hide_the_lead_over_the_rest(tmp_path):
    tied = dict.fromkeys(("qvirl", "valuewalk", "airl"), (0.9, 0.9))
    write_study(tmp_path, tied | {"avril": (0.2, 0.2)})
    reward = sentences(tmp_path)[1]
    assert all(f"{name} (0.90)" in reward for name in ("QVIRL", "ValueWalk", "AIRL"))
    assert "and ahead of AVRIL (0.20)" in reward


def test_the_pools_metrics_are_used_where_runs_have_them(tmp_path):
    for world, score in enumerate([0.9, 0.2, 0.7]):
        write_pool_run(tmp_path, "qvirl", 0, score, world)
    overall, reward, _, weak, bars = sentences(tmp_path)
    assert "a true one in 2 of 3 runs" in overall
    assert "above every control in 2 of 3" in overall
    assert (
        "On 3 worlds from 1 trajectory, QVIRL scores 0.60, with the best control at 0.30" in reward
    )
    assert "0.20 on World 1" in weak
    assert "0.88 of true step rewards" in bars
    assert "70% of episode pairs with confidence, and 97% of those rightly" in bars


@pytest.mark.parametrize(
    "export", sorted(Path(__file__).parents[2].glob("docs/results/*.jsonl")), ids=lambda p: p.stem
)
def test_every_recorded_study_has_a_short_verdict(export):
    found = verdict(load_results([export]))
    assert len(found) <= 5
    assert sum(len(" ".join([topic, *clauses]).split()) for topic, clauses in found) <= 280
