import numpy as np
import pytest

from experiments.cli.commands.summary import describe
from experiments.evaluation.actions import unsaturated
from experiments.evaluation.bands import align
from experiments.evaluation.returns import normalize
from experiments.evaluation.rewards import agreement, blind_controls
from experiments.evaluation.statistics import coverage, rank_agreement
from qvirl import Transitions
from qvirl.posterior.distributions import Prediction


def episode(rewards):
    still = np.zeros((len(rewards), 1))
    return Transitions(still, still, still, rewards=rewards)


def test_rank_agreement_by_hand():
    assert rank_agreement([1, 30, 2], [1, 2, 3]) == pytest.approx(0.5)
    assert rank_agreement([1, 1, 1], [1, 2, 3]) == 0
    assert rank_agreement([1, 2, 3], [1, 1, 1]) is None


def test_agreement_ignores_scale_offset_and_episode_length():
    episodes = [episode(np.geomspace(1, 1.1, length) + length) for length in (4, 9, 14)]
    assert agreement("c", np.ones(27), episodes, 4) == pytest.approx(
        {"c_spearman_transitions": 0, "c_spearman_segments": 0}
    )
    shifted = 3 * np.concatenate([e.rewards for e in episodes]).astype(float) - 1000
    assert list(agreement("r", shifted, episodes, 4).values()) == pytest.approx([1, 1])


def test_segments_stay_inside_episodes():
    episodes = [episode([100, 1, 1]), episode([100, 2, 2]), episode([100, 3, 3])]
    scores = np.array([900.0, 1, 1, 0, 2, 2, -900, 3, 3])
    assert agreement("r", scores, episodes, 2)["r_spearman_segments"] == pytest.approx(1)


def test_the_time_since_the_start_ranks_a_reward_that_only_builds_up():
    building = blind_controls([episode(np.sqrt(np.arange(n))) for n in (6, 9)], 3)
    assert building["elapsed_spearman_segments"] == pytest.approx(1)
    level = blind_controls([episode(np.full(6, height)) for height in (1, 2)], 3)
    assert level["elapsed_spearman_segments"] == pytest.approx(0)


def test_alignment_neither_flips_a_wrong_reward_nor_shrinks_its_band():
    learned = Prediction(np.array([3.0, -3.0]), np.full(2, 16.0), None)
    assert align(learned, np.array([0.0, 20.0])) == pytest.approx((2, 10))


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
