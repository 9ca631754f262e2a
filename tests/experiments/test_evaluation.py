import numpy as np
import pytest

from experiments.cli.commands.summary import describe
from experiments.evaluation.held_out import unsaturated
from experiments.evaluation.returns import normalize
from experiments.evaluation.statistics import coverage, rank_agreement


def test_rank_agreement_by_hand():
    assert rank_agreement([1, 30, 2], [1, 2, 3]) == pytest.approx(0.5)
    assert rank_agreement([1, 1, 1], [1, 2, 3]) == 0
    assert rank_agreement([1, 2, 3], [1, 1, 1]) is None


def test_saturated_entries_do_not_count_towards_coverage():
    actions = np.array([[0.4, 0.0, 0.3, -0.4]], np.float32)
    free = unsaturated(actions, (np.full(4, -0.4), np.full(4, 0.4)))
    assert coverage((np.full((1, 4), -0.4), np.full((1, 4), 0.1)), actions, free) == 0.5


def test_normalised_return():
    assert normalize(-300, random=-1200, demonstrator=-200) == 0.9
    assert normalize(-300, random=-1200, demonstrator=-1300) is None


def test_a_summary_counts_failures_and_gives_a_t_interval():
    runs = [{"seed": i, "status": "finished", "metrics": {"return": 1.0 + 2 * i}} for i in range(3)]
    text = describe([*runs, {"seed": 3, "status": "failed"}])
    assert text.startswith("3 of 4 seeds finished")
    assert text.splitlines()[-1].split() == ["return", "3", "4.968", "1", "3", "5"]
