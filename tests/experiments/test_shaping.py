"""What each measure of a reward ignores, and what it does not."""

import gymnasium as gym
import numpy as np
import pytest

from experiments.evaluation.shaping import GAMMA, epic_distance, unshaped_distance
from experiments.evaluation.statistics import rank_agreement
from experiments.tasks.simulation.probing import probe
from experiments.tasks.simulation.rollouts import random_actions, true_rewards
from experiments.tasks.simulation.simulator import Simulator
from qvirl import InputError


def probes_of(task, **options):
    simulator, rng = Simulator(task, {}, **options), np.random.default_rng(0)
    return probe(simulator, random_actions(simulator.spaces.actions, rng), [0.0] * 6, 100, rng)


@pytest.fixture(scope="module")
def probes():
    return probes_of("Pendulum-v1")


def potential(states):
    return 60 * states[:, 0] + 20 * states[:, 2]


def test_probes_hold_the_true_reward_of_each_action_in_each_state(probes):
    tried, steps = probes.tried, probes.steps
    angle = np.arctan2(tried.observations[:, 1], tried.observations[:, 0])
    cost = angle**2 + 0.1 * tried.observations[:, 2] ** 2 + 0.001 * tried.actions[:, 0] ** 2
    np.testing.assert_allclose(tried.rewards, -cost, atol=1e-4)
    states = tried.observations[:: probes.action_count]
    np.testing.assert_array_equal(states[probes.states], steps.observations)
    np.testing.assert_array_equal(states[probes.next_states], steps.next_observations)


def test_epic_by_its_definition(probes):
    def other(steps):
        return np.sin(steps.observations[:, 2] * steps.actions[:, 0])

    def canonical(reward):
        def mean_at(states):
            each = probes.tried.actions[: probes.action_count]
            return np.mean(
                [
                    reward(
                        probes.steps.replace(
                            observations=states, actions=np.tile(a, (len(states), 1))
                        )
                    )
                    for a in each
                ],
                axis=0,
            )

        steps = probes.steps
        return (
            reward(steps) + GAMMA * mean_at(steps.next_observations) - mean_at(steps.observations)
        )

    def cost(steps):
        return steps.observations[:, 0] + steps.actions[:, 0]

    expected = np.sqrt((1 - np.corrcoef(canonical(cost), canonical(other))[0, 1]) / 2)
    assert epic_distance(cost, other, probes) == pytest.approx(expected, abs=1e-5)


def test_scale_offset_and_shaping(probes):
    steps, truth = probes.steps, true_rewards(probes.steps)
    shaped = (
        3 * truth + 7 + GAMMA * potential(steps.next_observations) - potential(steps.observations)
    )
    assert rank_agreement(3 * truth + 7, truth) == pytest.approx(1)
    assert rank_agreement(shaped, truth) < 0.95
    assert unshaped_distance(shaped, truth, steps) < 0.01
    assert unshaped_distance(-shaped, truth, steps) > 0.99
    noise = np.random.default_rng(0).normal(size=len(steps))
    assert unshaped_distance(noise, truth, steps) == pytest.approx(0.5**0.5, abs=0.05)
    assert unshaped_distance(shaped - 3 * truth, truth, steps) is None

    def action_cost(steps):
        return -(steps.actions[:, 0] ** 2)

    assert epic_distance(lambda s: 3 * true_rewards(s) + 7, true_rewards, probes) < 1e-3
    assert epic_distance(lambda s: -true_rewards(s), true_rewards, probes) > 0.999
    assert epic_distance(action_cost, true_rewards, probes) > 0.5


@pytest.mark.parametrize("task", ["Hopper-v5", "Ant-v5", "CartPole-v1"])
def test_in_tasks_that_terminate_an_offset_is_still_ignored(task):
    def first(steps):
        return steps.observations[:, 0] + 0.01 * steps.actions[:, 0].astype(float)

    assert epic_distance(first, lambda steps: first(steps) + 10, probes_of(task)) < 1e-3


def test_a_task_that_cannot_be_copied_has_no_epic(monkeypatch):
    make = gym.make
    monkeypatch.setattr(
        gym, "make", lambda *a: gym.wrappers.TransformReward(make(*a), lambda r: 2 * r)
    )
    assert probes_of("Pendulum-v1") is None


def test_mass_and_friction_change_the_dynamics():
    usual, heavy = (
        Simulator("Hopper-v5", {}, *factors).make().unwrapped for factors in ((1, 1), (2, 3))
    )
    np.testing.assert_allclose(heavy.model.body_mass, 2 * usual.model.body_mass)
    np.testing.assert_allclose(heavy.model.geom_friction, 3 * usual.model.geom_friction)
    with pytest.raises(InputError, match="only in MuJoCo"):
        Simulator("Pendulum-v1", {}, mass=2).make()
