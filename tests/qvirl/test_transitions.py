import numpy as np
import pytest

from qvirl import InputError, Transitions

STEPS = {
    "observations": [[0], [1], [10], [11]],
    "actions": [[0.1]] * 4,
    "next_observations": [[1], [2], [11], [12]],
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": [[0], [np.nan], [0], [0]]}, "actions has 1 NaN or infinite .* row 1"),
        ({"observations": [[0], [1], [1e60], [0]]}, "observations has 1 NaN or infinite"),
        ({"actions": [[0]] * 3}, "observations has 4, actions has 3"),
        ({"next_observations": [[0, 0]] * 4}, r"next_observations must have shape \(n, 1\)"),
        ({"actions": [[[0]]] * 4}, r"actions must have shape .* got \(4, 1, 1\)"),
        ({"actions": [["a"]] * 4}, "actions is not an array of real numbers"),
        ({"actions": [[0], [0, 1], [0], [0]]}, "actions is not an array of real numbers"),
        ({"terminated": [0, 0.5, 0, 1]}, "terminated must hold only true and false"),
        ({"rewards": [1, 2]}, "rewards has 2"),
    ],
)
def test_bad_arrays_are_named(change, message):
    with pytest.raises(InputError, match=message):
        Transitions(**STEPS | change)


def test_episodes_end_at_jumps_and_at_flags():
    assert [len(episode) for episode in Transitions(**STEPS).episodes()] == [2, 2]
    flagged = Transitions(**STEPS, truncated=[1, 0, 0, 0])
    assert [len(episode) for episode in flagged.episodes()] == [1, 1, 2]
    assert flagged[:0].episodes() == []


def test_a_subset_keeps_each_step_with_its_own_successor():
    subset = Transitions(**STEPS)[np.array([1, 2])]
    assert subset.next_observations.tolist() == [[2], [11]]


def test_later_changes_to_the_users_array_do_not_reach_it():
    actions = np.zeros((4, 1), np.float32)
    transitions = Transitions(**STEPS | {"actions": actions})
    actions[0] = np.nan
    assert transitions.actions[0] == 0


def test_joining_drops_rewards_that_only_some_parts_have():
    rewarded = Transitions(**STEPS, rewards=[1, 2, 3, 4])
    assert Transitions.concatenate([rewarded, rewarded]).rewards.tolist() == [1, 2, 3, 4] * 2
    assert Transitions.concatenate([rewarded, Transitions(**STEPS)]).rewards is None
