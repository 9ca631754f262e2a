import numpy as np
import pytest

from qvirl import Transitions
from qvirl.cloning.validation import assign_folds


def episodes(count, length=7):
    walks = np.random.default_rng(0).normal(size=(count, length + 1, 2))
    return [Transitions(walk[:-1], walk[1:, 0], walk[1:]) for walk in walks]


def folds_of(steps):
    return assign_folds(steps.episode_numbers(), 5, steps.original_rows())


@pytest.mark.parametrize("count", [1, 2, 6])
def test_copies_stay_in_the_fold_of_their_original(count):
    once, repeated = (Transitions.concatenate(episodes(count) * times) for times in (1, 8))
    np.testing.assert_array_equal(folds_of(repeated), np.tile(folds_of(once), 8))
    np.testing.assert_equal(vars(repeated.distinct_episodes()), vars(once))


@pytest.mark.parametrize("state", [0.0, 0.25])
def test_repeated_choices_in_one_state_are_not_copies(state):
    states = np.full((9, 1), state)
    steps = Transitions(states, [0] * 8 + [1], states, np.ones(9))
    assert len(steps.distinct_episodes()) == 9
