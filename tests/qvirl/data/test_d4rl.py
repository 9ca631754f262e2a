import errno
import pickle
import zipfile

import h5py
import numpy as np
import pytest

from qvirl import InputError, Transitions, load_transitions, save_transitions

TWO_EPISODES = {
    "observations": np.array([[0.0], [1], [2], [10], [11], [12]]),
    "actions": np.arange(6.0)[:, None],
    "timeouts": np.array([0, 0, 1, 0, 0, 1]),
}
UNMARKED = {key: TWO_EPISODES[key] for key in ("observations", "actions")}


@pytest.fixture
def load(tmp_path):
    def write_and_load(time_limit=None, **arrays):
        np.savez(tmp_path / "demos.npz", **arrays)
        return load_transitions(tmp_path / "demos.npz", time_limit=time_limit)

    return write_and_load


def test_no_transition_crosses_the_end_of_an_episode(load):
    loaded = load(**TWO_EPISODES)
    pairs = np.hstack([loaded.observations, loaded.next_observations])
    assert pairs.tolist() == [[0, 1], [1, 2], [10, 11], [11, 12]]
    assert loaded.truncated.tolist() == [False, True, False, True]
    assert not loaded.terminated.any()


@pytest.mark.parametrize("key", ["terminals", "terminated", "terminations", "is_terminal"])
def test_a_terminal_step_is_kept_without_its_successor(load, key):
    loaded = load(**TWO_EPISODES | {key: [0, 0, 1, 0, 0, 0], "timeouts": np.zeros(6)})
    assert loaded.actions.ravel().tolist() == [0, 1, 2, 3, 4]
    assert loaded.terminated.tolist() == [False, False, True, False, False]
    assert [len(episode) for episode in loaded.episodes()] == [3, 2]


def test_other_shapes_and_types_and_unread_pickles_change_nothing(load):
    clean = load(**TWO_EPISODES, rewards=np.arange(6))
    other = load(
        observations=np.asfortranarray(TWO_EPISODES["observations"].astype(">f4")),
        actions=np.arange(6),
        timeouts=TWO_EPISODES["timeouts"][:, None].astype(float),
        rewards=np.arange(6.0)[:, None],
        infos=np.array([{}] * 6),
    )
    np.testing.assert_equal(vars(other), vars(clean))


def test_saving_loses_nothing(load, tmp_path):
    original = load(**TWO_EPISODES, terminals=[0, 0, 1, 0, 0, 0], rewards=np.arange(6))
    save_transitions(original, tmp_path / "copy")
    np.testing.assert_equal(vars(load_transitions(tmp_path / "copy")), vars(original))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"obs": np.zeros((3, 1))}, "lacks .*actions.* its keys are .*obs"),
        (UNMARKED | {"actions": np.zeros((3, 1))}, "observations has 6, actions has 3"),
        (TWO_EPISODES | {"timeouts": np.zeros(5)}, "timeouts has 5"),
        (TWO_EPISODES | {"truncated": np.zeros(6)}, "disagree"),
        (TWO_EPISODES | {"actions": np.array([{}] * 6)}, "pickle"),
        (TWO_EPISODES | {"format_version": 3}, "newer qvirl"),
        ({"observations": np.zeros((3, 1)), "actions": np.zeros((3, 1))}, "ends of episodes"),
        ({key: array[:0] for key, array in TWO_EPISODES.items()}, "holds no transitions"),
        (UNMARKED | {"dones": np.ones(6)}, "dones"),
        (UNMARKED | {"terminals": np.zeros(6)}, "give time_limit"),
        (UNMARKED | {"terminals": np.arange(6) == 5}, "jumps after row 2"),
    ],
)
def test_unusable_archives_are_explained(load, arrays, message):
    with pytest.raises(InputError, match=f"demos.npz.*{message}"):
        load(**arrays)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"PK", "not a whole .npz"),
        (b"\x93NUMPY", "one .npy array"),
        (None, "No such file"),
    ],
)
def test_other_files_are_explained(tmp_path, content, message):
    if content is not None:
        (tmp_path / "demos.npz").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_transitions(tmp_path / "demos.npz")


@pytest.mark.parametrize(("task", "returns"), [("Hopper", [3717, 3718]), ("Ant", [4713, 4651])])
def test_public_demonstrations(shared, task, returns):
    episodes = load_transitions(shared / "demos" / f"cs285_{task}-v4.npz").episodes()
    assert [len(episode) for episode in episodes] == [1000, 1000]
    assert [episode.rewards.sum() for episode in episodes] == pytest.approx(returns, abs=1)


def test_without_timeouts_the_time_limit_or_the_terminals_end_episodes(load):
    counted = load(**UNMARKED, terminals=np.zeros(6), time_limit=3)
    np.testing.assert_equal(vars(counted), vars(load(**TWO_EPISODES)))
    ended = load(**UNMARKED, terminals=[0, 0, 1, 0, 0, 1])
    assert [len(episode) for episode in ended.episodes()] == [3, 3]


def test_a_time_limit_is_not_taken_for_a_termination(load):
    expected = vars(load(**TWO_EPISODES))
    ends = TWO_EPISODES["timeouts"]
    np.testing.assert_equal(vars(load(**TWO_EPISODES, dones=ends)), expected)
    np.testing.assert_equal(vars(load(**UNMARKED, terminals=ends, time_limit=3)), expected)
    np.testing.assert_equal(vars(load(**UNMARKED, terminals=0 * ends, dones=ends)), expected)
    assert load(**TWO_EPISODES, terminals=ends, time_limit=3).terminated.sum() == 2


def test_hdf5_reads_as_npz_does(load, tmp_path):
    with h5py.File(tmp_path / "demos.hdf5", "w") as file:
        file.update(TWO_EPISODES | {"rewards": np.arange(6.0)[:, None], "infos/qpos": np.ones(6)})
    expected = load(**TWO_EPISODES, rewards=np.arange(6))
    np.testing.assert_equal(vars(load_transitions(tmp_path / "demos.hdf5")), vars(expected))


def test_too_much_data_is_refused_unread(load, tmp_path):
    with h5py.File(tmp_path / "vast.h5", "w") as file:
        for key in "observations", "actions":
            file.create_dataset(key, (10**11, 10), "f4", chunks=(10, 10))
    with pytest.raises(InputError, match=r"8e\+03 GB, and the limit is 2 GB"):
        load_transitions(tmp_path / "vast.h5")
    load(**TWO_EPISODES)
    (tmp_path / "table.csv").write_text("episode,s,a\n" + "0,0,0\n" * 100)
    for name in "demos.npz", "table.csv":
        with pytest.raises(InputError, match="raise max_gigabytes"):
            load_transitions(tmp_path / name, max_gigabytes=1e-7)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the pickle was loaded",)


@pytest.mark.parametrize(("name", "protocol"), [("a.pkl", 0), ("a.npz", 2), ("a.csv", 5)])
def test_a_pickle_is_never_loaded(tmp_path, name, protocol):
    (tmp_path / name).write_bytes(pickle.dumps(Trap(), protocol))
    with pytest.raises(InputError, match="loading a pickle runs code"):
        load_transitions(tmp_path / name)


@pytest.mark.parametrize("content", [TWO_EPISODES, [TWO_EPISODES]])
def test_the_lines_shown_do_convert_a_pickle(load, tmp_path, monkeypatch, content):
    expected, path = load(**TWO_EPISODES), tmp_path / "it's.pkl"
    (tmp_path / "demos.npz").unlink()
    path.write_bytes(pickle.dumps(content))
    with pytest.raises(InputError) as refusal:
        load_transitions(path)
    monkeypatch.chdir(tmp_path)
    exec("if True:" + str(refusal.value).partition("like this:")[2], {})
    np.testing.assert_equal(vars(load_transitions("demos.npz")), vars(expected))


@pytest.mark.parametrize("extra", [0, 1])
def test_the_lines_shown_keep_a_list_of_episodes_apart(tmp_path, monkeypatch, extra):
    episodes = [
        {"observations": first + np.arange(3.0 + extra), "actions": [0.5] * 3, "terminals": [0] * 3}
        for first in (0, 4)
    ]
    (tmp_path / "list.pkl").write_bytes(pickle.dumps(episodes))
    with pytest.raises(InputError) as refusal:
        load_transitions(tmp_path / "list.pkl")
    monkeypatch.chdir(tmp_path)
    exec("if True:" + str(refusal.value).partition("like this:")[2], {})
    assert [len(each) for each in load_transitions("demos.npz").episodes()] == [2 + extra] * 2


def test_each_episode_may_have_a_final_observation(load):
    steps = load(
        observations=[[0], [1], [2], [10], [11], [12], [13]],
        actions=np.ones(5) / 2,
        terminateds=[0, 1, 0, 0, 0],
        truncateds=[0, 0, 0, 0, 1],
    )
    assert steps.observations.ravel().tolist() == [0, 1, 10, 11, 12]
    assert steps.next_observations.ravel().tolist() == [1, 2, 11, 12, 13]
    assert (steps.terminated.tolist(), steps.truncated.sum()) == ([0, 1, 0, 0, 0], 1)


def test_a_header_that_declares_a_vast_array_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "small.npz", "w") as archive:
        for key in "observations", "actions":
            with archive.open(f"{key}.npy", "w") as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 20)}
                np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match="160 GB"):
        load_transitions(tmp_path / "small.npz")


@pytest.mark.parametrize(("shape", "message"), [((64, 64, 3), "images"), ((12288,), "4.92 GB")])
def test_bytes_are_sized_as_the_floats_that_they_become(tmp_path, shape, message):
    with h5py.File(tmp_path / "pixels.h5", "w") as file:
        file.create_dataset("observations", (100_000, *shape), "u1", chunks=True)
        file["actions"] = np.zeros(100_000, "f4")
    with pytest.raises(InputError, match=message):
        load_transitions(tmp_path / "pixels.h5")


def test_saving_keeps_names_precision_and_steps_that_look_wrong(tmp_path):
    states = 5.4e6 + np.array([[0.0], [0.1], [0.2], [0.3], [9], [9.1], [9.2]])
    names = {"observation_names": ["east (m)"], "action_names": ["thrust"]}
    original = Transitions(states[:-1], np.ones(6), states[1:], [0, 0, 0, 0, 1, 1], **names)
    save_transitions(original, tmp_path / "steps.npz")
    np.testing.assert_equal(vars(load_transitions(tmp_path / "steps.npz")), vars(original))


def test_the_first_format_still_opens(load):
    steps = load(**TWO_EPISODES)
    keys = {"terminated": "terminals", "truncated": "timeouts"}
    old = load(format_version=1, **{keys.get(k, k): array for k, array in steps.arrays.items()})
    np.testing.assert_equal(vars(old), vars(steps))


def test_a_full_disk_keeps_the_earlier_file(load, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    steps = load(**TWO_EPISODES)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        save_transitions(steps[:1], tmp_path / "demos.npz")
    np.testing.assert_equal(vars(load_transitions(tmp_path / "demos.npz")), vars(steps))
    assert [file.name for file in tmp_path.iterdir()] == ["demos.npz"]
