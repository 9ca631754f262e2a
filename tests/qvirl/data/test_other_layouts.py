import json

import gymnasium as gym
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

from qvirl import InputError, load_transitions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

IMITATION = {
    "obs": np.array([[0.0], [1], [2], [10], [11], [12], [20], [21]]),
    "acts": np.array([0, 1, 0, 1, 1]),
    "indices": np.array([2, 4]),
    "terminal": np.ones(3, bool),
    "infos": np.array([{}] * 5),
}
STABLE_BASELINES = {
    "obs": np.array([[0.0], [1], [2], [10], [11], [20], [21], [22]]),
    "actions": np.zeros((8, 1), int),
    "episode_starts": np.array([1, 0, 0, 1, 0, 1, 0, 0], bool),
    "episode_returns": np.zeros(3),
}


def pairs(steps):
    return np.hstack([steps.observations, steps.next_observations]).tolist()


@pytest.fixture
def load(tmp_path):
    def write_and_load(arrays, **options):
        np.savez(tmp_path / "demos.npz", **arrays)
        return load_transitions(tmp_path / "demos.npz", **options)

    return write_and_load


def test_imitations_longest_episodes_ran_out_of_time(load):
    steps = load(IMITATION)
    assert pairs(steps) == [[0, 1], [1, 2], [10, 11], [11, 12], [20, 21]]
    assert (steps.terminated.tolist(), steps.truncated.tolist()) == (
        [0, 0, 0, 0, 1],
        [0, 1, 0, 1, 0],
    )
    with pytest.raises(InputError, match="observations has 7, actions has 5 rows, in 3 episodes"):
        load(IMITATION | {"obs": IMITATION["obs"][1:]})


def test_a_lone_longest_episode_short_of_the_time_limit_terminated(load):
    arrays = {"obs": IMITATION["obs"][3:], "acts": [0, 1, 1], "indices": [2], "terminal": [1, 1]}
    assert load(arrays).terminated.sum() == 1
    assert load(arrays, time_limit=50).terminated.sum() == 2


def test_stable_baselines_has_no_final_observation(load):
    steps = load(STABLE_BASELINES)
    assert pairs(steps[~steps.terminated]) == [[0, 1], [1, 2], [10, 11], [20, 21], [21, 22]]
    assert steps.observations[steps.terminated].tolist() == [[11]]
    interrupted = {key: array[:-1] for key, array in STABLE_BASELINES.items()}
    assert load(interrupted).terminated.sum() == 1


@pytest.mark.parametrize(
    ("name", "episodes", "count", "mean_return"),
    [("imitation_cartpole", 57, 26964, 473), ("stable_baselines_pendulum", 100, 19900, -150)],
)
def test_public_demonstrations(shared, name, episodes, count, mean_return):
    steps = load_transitions(shared / "demos" / f"{name}.npz")
    assert (len(steps.episodes()), len(steps)) == (episodes, count)
    assert steps.rewards.sum() / episodes == pytest.approx(mean_return, abs=0.5)
    if "cartpole" in name:  # The task ends when the cart passes 2.4.
        assert (steps.terminated == (np.abs(steps.next_observations[:, 0]) > 2.4))[
            ~steps.truncated
        ].all()


def test_a_set_that_minari_recorded(minari_pendulum):
    folder, observations = minari_pendulum
    for path in "mine/pendulum-v0", folder, folder / "data", folder / "data/main_data.hdf5":
        steps = load_transitions(path)
        assert [len(episode) for episode in steps.episodes()] == [20] * 5
        np.testing.assert_array_equal(steps.next_observations, observations)
        assert (steps.truncated.sum(), steps.terminated.sum()) == (5, 0)
    with pytest.raises(InputError, match="raise max_gigabytes"):
        load_transitions(folder, max_gigabytes=1e-7)
    with pytest.raises(InputError, match="nor a Minari data set"):
        load_transitions("mine/other-v0")
    with pytest.raises(InputError, match="not that of a Minari"):
        load_transitions(folder.parent)


def test_minari_with_named_observations_and_no_final_one(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    box, flags = gym.spaces.Box(-99, 99, (1,)), [False, False, False]
    episodes = [
        EpisodeBuffer(
            observations={"z": -x, "a": x},
            actions=np.zeros((3, 1), np.float32),
            rewards=[1, 1, 1],
            terminations=flags,
            truncations=flags,
        )
        for x in np.float32([[[0], [1], [2]], [[10], [11], [12]]])
    ]
    spaces = {"observation_space": gym.spaces.Dict(z=box, a=box), "action_space": box}
    written = minari.create_dataset_from_buffers("short-v0", episodes, **spaces)
    steps = load_transitions("short-v0")
    assert np.abs(steps.next_observations[:, 0]).tolist() == [1, 2, 11, 12]
    flat = gym.spaces.flatten(written.observation_space, {"z": [-1], "a": [1]})
    np.testing.assert_array_equal(steps.observations[1], flat)

    record = tmp_path / "short-v0/data/metadata.json"
    kept = {k: v for k, v in json.loads(record.read_text()).items() if k != "action_space"}
    record.write_text(json.dumps(kept))
    with pytest.raises(InputError, match="would run the code"):
        load_transitions("short-v0")


def test_minari_is_flattened_as_gymnasium_flattens(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    box, camera = gym.spaces.Box(-1, 1, (1,)), gym.spaces.Box(0, 255, (4, 4, 3), np.uint8)
    x = np.full((3, 1), 0.5, np.float32)
    episode = EpisodeBuffer(
        observations={"gear": np.array([[1, 2]] * 3), "x": x, "eye": np.zeros((3, 4, 4, 3), "u1")},
        actions={"grip": np.array([1, 0]), "push": -x[:2]},
        rewards=[0, 0],
        terminations=[False, True],
        truncations=[False, False],
    )
    minari.create_dataset_from_buffers(
        "gears-v0",
        [episode],
        observation_space=gym.spaces.Dict(gear=gym.spaces.MultiDiscrete([2, 3]), x=box, eye=camera),
        action_space=gym.spaces.Dict(grip=gym.spaces.Discrete(2), push=box),
    )
    steps = load_transitions("gears-v0")
    assert steps.observations[0].tolist() == [0, 1, 0, 0, 1, 0.5]
    assert steps.actions.tolist() == [[0, 1, -0.5], [1, 0, -0.5]]
    assert "Images that are not read: 'observations/eye'" in caplog.text
