"""Rewards of named terms, the worlds that draw them, and friction."""

import json
from dataclasses import asdict

import numpy as np
import pytest

import qvirl
from experiments.tasks.data.demonstrations import DemonstrationSource
from experiments.tasks.data.experts import SHIPPED, load_expert
from experiments.tasks.rewards.distribution import body_of, draw_reward
from experiments.tasks.rewards.worlds import REPORTED_WORLDS, TUNING_WORLDS, World
from experiments.tasks.simulation.probing import probe
from experiments.tasks.simulation.rollouts import episode_returns, random_actions, roll_out
from experiments.tasks.simulation.simulator import Simulator
from qvirl import InputError

WORLDS = [*REPORTED_WORLDS, *TUNING_WORLDS]
OWN = [
    {"of": "forward velocity", "weight": -0.5, "centre": 1.5, "power": 2},
    {"of": "torso height", "weight": 2, "centre": 1.25},
    {"of": "actions", "weight": -0.1, "power": 2},
    {"of": "alive", "weight": 3},
]


def by_hand(steps):
    speed, height = steps.observations[:, 5], steps.observations[:, 0]
    return -0.5 * (speed - 1.5) ** 2 + 2 * (height - 1.25) - 0.1 * (steps.actions**2).sum(1) + 3


def aimless(simulator, count=1, length=30):
    rng = np.random.default_rng(0)
    act = random_actions(simulator.spaces.actions, rng)
    return roll_out(simulator.make, act, [0.0] * count, rng, length)


def card_of(world):
    return json.loads((SHIPPED / f"world{world}/1/card.json").read_text())


def test_a_users_reward_is_paid_in_rollouts_and_in_probes():
    simulator, rng = Simulator("Hopper-v5", {}, reward=OWN), np.random.default_rng(0)
    probes = probe(simulator, random_actions(simulator.spaces.actions, rng), [0.0], 5, rng)
    for steps in aimless(simulator)[0], probes.steps, probes.tried:
        np.testing.assert_allclose(steps.rewards, by_hand(steps), atol=1e-5)


def test_the_true_coordinates_have_a_posteriors_names():
    simulator = Simulator("Hopper-v5", {}, reward=OWN)
    torques = "thigh torque", "leg torque", "foot torque"
    assert simulator.true_coordinates == ("torso height", "forward velocity", *torques, "effort")
    idle = Simulator("Hopper-v5", {}, reward=[{"of": torques[0], "weight": -1, "power": 2}])
    assert idle.true_coordinates == (torques[0],)
    assert Simulator("Ant-v4", {}).true_coordinates == ("forward velocity",)
    assert Simulator("Pendulum-v1", {}).true_coordinates == ()


def test_a_task_without_names_numbers_its_coordinates():
    reward = [{"of": "observation 1", "weight": 10}, {"of": "action 0", "weight": 1}]
    (steps,) = aimless(Simulator("MountainCarContinuous-v0", {}, reward=reward))
    np.testing.assert_allclose(steps.rewards, steps.inputs @ [0, 10, 1], atol=1e-6)


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ([{"of": "speed", "weight": 1}], "has only alive, actions, torso height"),
        ([{"of": "alive"}], "a reward is a list of terms"),
        ({"forward velocity": 1}, "a reward is a list of terms"),
        ([], "a reward is a list of terms"),
        (3, "a reward is a list of terms"),
        ([{"of": "leg angle", "weight": "big"}], "must be a number"),
        ([{"of": "leg angle", "weight": 1, "power": 3}], "must be 1 or 2"),
        ([{"of": "alive", "weight": 1, "centre": 1}], "takes only a weight"),
    ],
)
def test_a_bad_reward_is_refused(reward, message):
    with pytest.raises(InputError, match=message):
        Simulator("Hopper-v5", {}, reward=reward).make()


def test_a_users_reward_uses_neither_the_shipped_expert_nor_a_files_rewards(tmp_path):
    simulator = Simulator("Hopper-v5", {}, reward=OWN)
    with pytest.raises(InputError, match=r"no expert is shipped for your env\.reward"):
        DemonstrationSource(None, None, 1, None, 0.1).load(simulator, 0)
    steps = qvirl.Transitions.concatenate(aimless(Simulator("Hopper-v5", {}), 2))
    qvirl.save_transitions(steps, path := tmp_path / "demos.npz")
    held_out = DemonstrationSource(str(path), None, 1, None, 0.1).load(simulator, 0).held_out
    np.testing.assert_allclose(held_out.rewards, by_hand(held_out), atol=1e-5)


def test_a_worlds_number_alone_decides_it():
    assert World.numbered(42).reward == [asdict(term) for term in draw_reward(42)]
    with pytest.raises(InputError, match="decides its body and its reward"):
        World("world3", {}, reward=OWN, world=3)
    with pytest.raises(InputError, match="no expert is shipped for world42"):
        DemonstrationSource(None, None, 1, None, 0.1).load(World.numbered(42), 0)


@pytest.mark.parametrize("world", WORLDS)
def test_a_shipped_world_is_a_draw_from_the_distribution(world):
    card = card_of(world)
    terms = draw_reward(world, card["redraws"])
    assert card["reward"] == [asdict(term) for term in terms]
    assert card["body"] == body_of(world).id
    lead = card["return"] - max(card["still_return"], card["random_return"])
    assert lead > max(100, 2 * card["return_sd"] / card["episodes"] ** 0.5)
    coordinates = [term.of for term in terms if term.of != "alive"]
    assert 1 <= len(set(coordinates)) == len(coordinates) <= 3
    assert (terms[-1].of == "alive") == (card["body"] != "HalfCheetah-v5")


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS)
def test_a_worlds_expert_beats_standing_still_and_random_actions(world):
    simulator, card = World.numbered(world), card_of(world)
    act = load_expert(simulator.id, simulator.spaces, None).act
    # These are not the card's episodes. An expert that sometimes falls needs more of them.
    noises = [0.1] * (20 if card["return_sd"] > 100 else 2)
    found = episode_returns(roll_out(simulator.make, act, noises, np.random.default_rng(1)))
    assert np.mean(found) > max(card["still_return"], card["random_return"])


@pytest.mark.parametrize(
    "task",
    ["Reacher-v5", "InvertedPendulum-v5", "Swimmer-v5", "Hopper-v5", "Ant-v5", "Humanoid-v5"],
)
def test_friction_is_refused_just_where_it_changes_nothing(task):
    def make_rough():
        env = Simulator(task, {}).make()
        env.unwrapped.model.geom_friction[:] *= 0.1
        return env

    simulator, rng = Simulator(task, {}), np.random.default_rng(0)
    (changed,) = roll_out(make_rough, random_actions(simulator.spaces.actions, rng), [0.0], rng, 30)
    if np.array_equal(changed.observations, aimless(simulator)[0].observations):
        with pytest.raises(InputError, match="friction would change nothing"):
            Simulator(task, {}, friction=0.1).make()
    else:
        (found,) = aimless(Simulator(task, {}, friction=0.1))
        np.testing.assert_array_equal(found.observations, changed.observations)
