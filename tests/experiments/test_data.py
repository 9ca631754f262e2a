import numpy as np
import pytest

import qvirl
from experiments.tasks.data.auxiliary import AuxiliarySource
from experiments.tasks.data.demonstrations import DemonstrationSource
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.rollouts import episode_returns, random_actions, roll_out
from experiments.tasks.simulation.simulator import Simulator

PENDULUM = Simulator("Pendulum-v1", {"max_episode_steps": 20})


def still(observations):
    return np.zeros((len(observations), 1))


def source(path=None, trajectories=None, transitions=None):
    return DemonstrationSource(path, None, trajectories, transitions, 0.0)


@pytest.fixture
def episodes():
    return roll_out(PENDULUM.make, still, [0.1] * 25, np.random.default_rng(0))


@pytest.fixture
def file(episodes, tmp_path):
    qvirl.save_transitions(qvirl.Transitions.concatenate(episodes[:5]), tmp_path / "demos.npz")
    return str(tmp_path / "demos.npz")


def test_rollouts_are_distinct_whole_episodes_with_the_stated_noise(episodes):
    steps = qvirl.Transitions.concatenate(episodes)
    assert [len(episode) for episode in steps.episodes()] == [20] * 25
    assert len(set(episode_returns(episodes))) == 25
    assert (steps.truncated.sum(), steps.terminated.sum()) == (25, 0)
    assert steps.actions.std() == pytest.approx(0.1 * 2, rel=0.1)


def test_a_fall_is_a_termination():
    simulator, rng = Simulator("InvertedPendulum-v5", {}), np.random.default_rng(0)
    act = random_actions(simulator.spaces.actions, rng)
    for episode in roll_out(simulator.make, act, [0.0] * 3, rng):
        assert np.flatnonzero(episode.terminated).tolist() == [len(episode) - 1]
        assert abs(episode.next_observations[-1, 1]) > 0.2


def test_a_methods_environment_hides_the_reward_and_counts_steps():
    factory = RewardlessFactory(Simulator("HalfCheetah-v5", {}).make)
    env = factory()
    env.reset(seed=0)
    _, reward, _, _, info = env.step(np.zeros(6))
    assert np.isnan(reward)
    assert (info, factory.steps) == ({}, 1)


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [({}, (80, 20)), ({"trajectories": 1}, (20, 80)), ({"transitions": 7}, (7, 80))],
)
def test_a_file_is_split_by_episode(file, episodes, settings, sizes):
    demos = source(file, **settings).load(PENDULUM, seed=0)
    assert (len(demos.training), len(demos.held_out)) == sizes
    assert not set(map(bytes, demos.training.inputs)) & set(map(bytes, demos.held_out.inputs))
    assert demos.training.rewards is None
    assert demos.demonstrator_return == pytest.approx(np.mean(episode_returns(episodes[:5])))


@pytest.mark.parametrize("limit", [10, 200])
def test_episodes_of_another_length_give_no_demonstrator_return(file, limit):
    simulator = Simulator("Pendulum-v1", {"max_episode_steps": limit})
    assert source(file).load(simulator, seed=0).demonstrator_return is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trajectories": 6}, "the file has 5"),
        ({"transitions": 21}, "the trajectory has 20"),
        ({"transitions": 5, "trajectories": 2}, "cannot be combined"),
        ({"trajectories": 0}, "at least 1"),
    ],
)
def test_impossible_amounts_are_refused(file, settings, message):
    with pytest.raises(qvirl.InputError, match=message):
        source(file, **settings).load(PENDULUM, seed=0)


def test_an_auxiliary_file_gives_up_its_rewards_and_held_out_steps(file):
    demos = source(file).load(PENDULUM, seed=0)
    aux = AuxiliarySource(file, 0).gather(demos, PENDULUM.spaces, qvirl.load_transitions, None, 0)
    assert set(map(bytes, aux.inputs)) == set(map(bytes, demos.training.inputs))
    assert aux.rewards is None


def test_copies_in_a_file_are_neither_fitted_twice_nor_held_out(episodes, tmp_path):
    qvirl.save_transitions(qvirl.Transitions.concatenate(episodes[:5] * 8), tmp_path / "8.npz")
    demos = source(str(tmp_path / "8.npz")).load(PENDULUM, 0)
    assert (len(demos.training), len(demos.held_out)) == (80, 20)


def test_a_minari_set_of_another_task_is_refused(minari_pendulum):
    with pytest.raises(qvirl.InputError, match=r"Give env\.id=Pendulum-v1"):
        source("mine/pendulum-v0").load(Simulator("HalfCheetah-v5", {}), 0)
    assert len(source("mine/pendulum-v0").load(PENDULUM, 0).training) == 80


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_d4rls_ant_fits_the_documented_setting(tmp_path):
    states, actions = np.zeros((6, 111)), np.arange(48).reshape(6, 8) / 48
    ends = np.arange(6) % 3 == 2
    np.savez(tmp_path / "ant.npz", observations=states, actions=actions, timeouts=ends)
    ant = Simulator("Ant-v4", {"use_contact_forces": True})
    assert source(str(tmp_path / "ant.npz")).load(ant, 0).training.observation_dim == 111


def test_held_out_steps_leave_auxiliary_data_whose_columns_are_in_another_order(episodes, tmp_path):
    steps = qvirl.Transitions.concatenate(episodes[:5]).replace(observation_names=["c", "s", "v"])
    qvirl.save_transitions(steps, tmp_path / "demos.npz")
    demos = source(str(tmp_path / "demos.npz")).load(PENDULUM, 0)
    reordered = steps.in_order(("v", "c", "s"), None, "", "")
    aux = AuxiliarySource("aux.npz", 0).gather(demos, PENDULUM.spaces, lambda _: reordered, None, 0)
    assert len(aux) == 80
