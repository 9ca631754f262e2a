import numpy as np
import pytest

import qvirl
from experiments.cli.commands.tuned import rank_trials
from experiments.evaluation.occupancy import occupancy_distance


def episode(states, terminated=False):
    states = np.array(states, float)[:, None]
    ends = (np.arange(len(states)) == len(states) - 1) & terminated
    return qvirl.Transitions(states, states, states, ends)


def test_the_occupancy_distance_by_hand():
    reference, within = [episode([1000, 1002])], (1 + np.exp(-1)) / 2
    assert occupancy_distance(reference * 3, reference, 2) == pytest.approx(0, abs=1e-7)
    assert occupancy_distance([episode([1000, 1000])], reference, 2) ** 2 == pytest.approx(
        1 - within
    )
    # The same states, but half of the time is spent fallen.
    fallen = occupancy_distance([episode([1000, 1002], terminated=True)], reference, 4)
    assert fallen**2 == pytest.approx(within / 4 + 1 / 4)


def trial(method, rate, distances, returns=(0, 0)):
    return [
        {
            **{"method": method, "env": task, "seed": 100, "provenance": {"inputs_hash": "1"}},
            "settings": {"env.id": task, "method.rate": rate},
            "metrics": {"occupancy_distance": d, "normalized_return": r},
        }
        for task, d, r in zip("AB", distances, returns, strict=False)
    ]


FIRST = [*trial("one", "1", [0.1, 0.9], [1, 1]), *trial("one", "2", [0.4, 0.4])]


def test_the_least_mean_distance_wins_whatever_the_return_and_a_failed_trial_cannot():
    table = rank_trials([*FIRST, *trial("two", "1", [0.0, None]), *trial("two", "2", [0.8, 0.8])])
    assert table["chosen"].tolist() == ["", "yes", "", "yes"]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (trial("two", "1", [0, 0]), "different numbers of trials"),
        (trial("two", "1", [0, 0]) + trial("two", "2", [0]), "rate=2 has no run for env.id=B"),
    ],
)
def test_an_unequal_study_is_refused(groups, message):
    with pytest.raises(qvirl.InputError, match=message):
        rank_trials(FIRST + groups)
