from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

from qvirl import InputError
from qvirl.practice.controls import BoxControls
from qvirl.practice.replay import Batch, Lessons, ReplayBuffer, cloning_loss, td_target
from qvirl.practice.rollouts import Collector, Steps, no_reward, opened


def numbered(first, end, terminated=(), truncated=()):
    """Step i goes from i to i + 0.5, and earns 2^i."""
    i = np.arange(first, end)
    ends = np.isin(i, terminated), np.isin(i, [*terminated, *truncated])
    return Steps(i[:, None], i[:, None], 2.0**i, i[:, None] + 0.5, *ends)


def spans(buffer, n_step):
    batch = buffer.sample(np.random.default_rng(0), (200,), n_step, 0.25)
    return {tuple(row) for row in np.column_stack(batch[:6]).tolist()}


def test_the_target_by_hand():
    batch = Batch(None, None, np.ones(3), None, np.array([0, 1, 0]), np.array([1, 1, 2]))
    assert td_target(batch, np.full(3, 4), 0.5).tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("cuts", "kept"), [([0, 2], {0, 1}), ([0, 2, 5], {2, 3, 4}), ([0, 8], {5, 6, 7})]
)
def test_the_buffer_gives_only_its_latest_entries(cuts, kept):
    buffer = ReplayBuffer(3, 1, 1)
    for first, end in pairwise(cuts):
        buffer.add(numbered(first, end))
    assert {span[0] for span in spans(buffer, 1)} == kept


def test_spans_stop_at_an_episodes_end_and_at_the_newest_step():
    buffer = ReplayBuffer(6, 1, 1)
    buffer.add(numbered(0, 8, terminated=[2], truncated=[6]))
    # Observation, action, reward, successor, terminated and length.
    assert spans(buffer, 3) == {
        (2, 2, 4, 2.5, 1, 1),
        (3, 3, 8 + 4 + 2, 5.5, 0, 3),
        (4, 4, 16 + 8 + 4, 6.5, 0, 3),
        (5, 5, 32 + 16, 6.5, 0, 2),
        (6, 6, 64, 6.5, 0, 1),
        (7, 7, 128, 7.5, 0, 1),
    }


def test_a_given_reward_sees_the_tasks_units_and_a_time_limit_is_no_termination():
    env, seen = gym.make("Pendulum-v1", max_episode_steps=3), []

    def reward(steps):
        seen.append(steps)
        return steps.actions[:, 0]

    collector = Collector([env], BoxControls.of(env.action_space, "test").to_task, 0, reward)
    steps, episodes = collector.collect(lambda observations: [[0.25]], 7)
    assert steps.rewards.tolist() == [0.5] * 7
    assert episodes == [(3, 3, 1.5), (6, 3, 1.5)]
    assert seen[0].rewards is None
    assert not steps.terminated.any()
    assert seen[0].truncated.tolist() == steps.ended.tolist() == [0, 0, 1, 0, 0, 1, 0]
    follows = (steps.next_observations[:-1] == steps.observations[1:]).all(1)
    assert follows.tolist() == [1, 1, 0, 1, 1, 0]


def test_spans_follow_one_of_several_environments():
    buffer = ReplayBuffer(6, 1, 1, envs=2)
    buffer.add(numbered(0, 6, terminated=[2]))
    assert spans(buffer, 3) == {
        (0, 0, 1 + 1, 2.5, 1, 2),
        (2, 2, 4, 2.5, 1, 1),
        (4, 4, 16, 4.5, 0, 1),
        (1, 1, 2 + 2 + 2, 5.5, 0, 3),
        (3, 3, 8 + 8, 5.5, 0, 2),
        (5, 5, 32, 5.5, 0, 1),
    }


def test_the_cloning_loss_by_hand():
    batch = Batch(
        None, *[None] * 5, Lessons(np.array([[0.0, 99, 7], [0, 0, 7]]), np.eye(2)[::-1] / 2, 4.0)
    )
    assert cloning_loss(batch, lambda states: states) == 4 * (0.25 + 0.25) / 4


def pendulum():
    return gym.make("Pendulum-v1")


def test_environments_side_by_side_give_whole_episodes_and_can_be_laid_out_again():
    with opened(pendulum, 3) as envs:
        collector = Collector(envs, np.asarray, 0, no_reward, episode_length=4)
        steps = collector.episodes(lambda observations: observations[:, :1], 20)
    assert [len(episode) for episode in steps.episodes()] == [4, 3, 4, 3, 4, 2]
    assert all(episode.truncated[-1] for episode in steps.episodes())
    assert (steps.actions == steps.observations[:, :1]).all()
    assert len({episode.observations[0, 0] for episode in steps.episodes()}) == 6

    laid_out = Steps.side_by_side(steps, steps.actions, 2)
    follows = (laid_out.next_observations[:-2] == laid_out.observations[2:]).all(1)
    assert (follows == ~laid_out.ended[:-2]).all()
    assert (laid_out.in_episode_order(2).observations == steps.observations).all()


def test_each_environment_can_have_its_own_episode_length():
    with opened(pendulum, 3) as envs:
        collector = Collector(envs, np.asarray, 0, no_reward, episode_length=(2, 8))
        steps = collector.episodes(lambda observations: observations[:, :1], 12)
    assert [len(episode) for episode in steps.episodes()] == [2, 2, 4, 2, 2]


def test_a_factory_that_always_gives_the_same_environment_is_refused():
    env = pendulum()
    with pytest.raises(InputError, match="must make a new one"), opened(lambda: env, 2):
        pass
