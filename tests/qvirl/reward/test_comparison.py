import numpy as np
import pytest
from scipy import optimize, special

from qvirl import Transitions
from qvirl.reward.comparison import (
    LONG_SEGMENT,
    differences,
    most_probable_weights,
    persistence,
    segments_of,
    without_accidents,
)
from qvirl.reward.terms import Terms


def episode(length, action=0.0, terminated=False):
    times, last = np.arange(length)[:, None], np.arange(length) == length - 1
    return Transitions(times, np.full((length, 1), action), times + 1, last & terminated)


def action_and_life(observations, actions):
    return np.column_stack([actions, np.ones(len(actions))])


@pytest.mark.parametrize(
    ("length", "terminated", "segments"),
    [
        (0, False, []),
        (24, False, []),
        (60, False, [[0, 25, 25], [25, 50, 25]]),
        (1, True, []),
        (5, True, [[0, 5, 25]]),
        (30, True, [[0, 25, 25], [25, 30, 25]]),
        (45, True, [[0, 25, 25], [25, 45, 25], [45, 45, 25]]),
    ],
)
def test_segments_by_hand(length, terminated, segments):
    assert segments_of(episode(length, terminated=terminated), 25).tolist() == segments


def test_long_segments_are_cut_short_and_none_spans_two_episodes():
    steps = Transitions.concatenate([episode(140), episode(20), episode(110)])
    assert segments_of(steps, 100).tolist() == [[0, 100, 100], [100, 140, 40], [160, 260, 100]]


def test_kinds_count_equally_and_nothing_is_earned_after_a_termination():
    kinds = [episode(500, 0.25), episode(5, 0.5, terminated=True), episode(10, 9.0)]
    rows = differences(action_and_life, episode(100, 1.0), kinds, np.random.default_rng(0))
    distinct, counts = np.unique(rows.round(6), axis=0, return_counts=True)
    np.testing.assert_allclose(
        distinct, [[0.75, 0], [1 - 2.5 / LONG_SEGMENT, 1 - 5 / LONG_SEGMENT]]
    )
    assert counts[0] == counts[1]


def test_steps_that_form_no_episodes_give_no_comparisons(steering):
    kinds, rng = [steering(500, 0.5)], np.random.default_rng(0)
    assert len(differences(action_and_life, steering(50, 0.1), kinds, rng)) == 0


def test_the_most_probable_weights_match_scipy():
    rows, sd = np.random.default_rng(0).normal(0.5, 1, (50, 3)), np.array([1, 0.2, 5])
    best = optimize.minimize(
        lambda w: np.sum((w / sd) ** 2) / 2 - 80 * special.log_expit(rows @ w).mean(), np.zeros(3)
    )
    found = most_probable_weights(rows, 80, sd)
    np.testing.assert_allclose(found, best.x, atol=0.01)


def test_persistence_is_the_share_of_variance_between_segments():
    rng, shares = np.random.default_rng(0), np.array([0.0, 0.25, 0.9])
    levels = np.repeat(rng.choice([-1, 1], (400, 3)), LONG_SEGMENT, axis=0)
    swings = np.resize([-1, 1], len(levels))[:, None]
    states = 7 + levels * shares**0.5 + swings * (1 - shares) ** 0.5
    # Copies of a segment count once, and these three coordinates make only four distinct ones.
    states = np.column_stack([states, np.arange(len(states))])
    ends = np.arange(1, len(states) + 1) % LONG_SEGMENT == 0
    steps = Transitions(states, np.zeros(len(states)), np.roll(states, -1, 0), truncated=ends)
    terms = Terms.of(steps, [steps])
    assert persistence(terms, [steps])[:3] == pytest.approx(shares, abs=0.02)
    falls = Transitions(states[:30], np.zeros(30), states[1:31], np.arange(30) == 29)
    assert persistence(terms, [steps, falls])[:3] == pytest.approx(shares, abs=0.02)
    assert persistence(terms, [falls]).tolist() == persistence(terms, []).tolist() == [1] * 5


@pytest.mark.parametrize(
    ("endings", "soonest", "sought"), [(1, 10, False), (1, 60, True), (3, 10, True)]
)
def test_a_rare_ending_is_an_accident_if_another_policy_ends_far_sooner(endings, soonest, sought):
    demos = Transitions.concatenate([episode(100, terminated=True)] * endings)
    kinds = [episode(500), episode(soonest, terminated=True)]
    lives = differences(action_and_life, demos, kinds, np.random.default_rng(0))[:, 1]
    # Against a policy that survives, an expert who seeks its ending is alive for half as long.
    assert lives.min() == pytest.approx(-0.5 if sought else 0)


def test_an_ending_among_scattered_steps_is_an_accident():
    whole = episode(300, terminated=True)
    assert without_accidents(whole, []).terminated.sum() == 1
    assert not without_accidents(whole[2::3], []).terminated.any()


@pytest.mark.parametrize("ending", ["truncated", "terminated"])
def test_what_only_the_start_decides_has_no_persistence(ending):
    rng = np.random.default_rng(0)
    goals = np.repeat(rng.normal(size=40), 50)
    states = np.column_stack([goals, goals + np.arange(2000) % 50 / 100])
    ends = np.arange(1, 2001) % 50 == 0
    steps = Transitions(states, np.zeros(2000), states + np.array([0, 0.01]), **{ending: ends})
    goal, position, _ = persistence(Terms.of(steps, [steps]), [steps])
    assert goal == 0
    assert position > 0.9
