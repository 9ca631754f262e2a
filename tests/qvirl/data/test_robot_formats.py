import json

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from qvirl import InputError, load_transitions

# Each episode's number and length, in the order in which they should be read.
EPISODES = {1: 3, 2: 4, 10: 5}


def states(number, extra=0):
    steps = np.arange(EPISODES[number] + extra)
    return np.column_stack([np.full(len(steps), number), steps, steps + 0.5])


def actions(number):
    return states(number)[:, :2] / 16


def assert_read(steps, final_observations=False):
    seen = [states(number, final_observations) for number in EPISODES]
    assert [len(episode) for episode in steps.episodes()] == [len(each) - 1 for each in seen]
    np.testing.assert_array_equal(steps.observations, np.vstack([each[:-1] for each in seen]))
    np.testing.assert_array_equal(steps.next_observations, np.vstack([each[1:] for each in seen]))
    np.testing.assert_array_equal(steps.actions, steps.observations[:, :2] / 16)


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def grouped(path, episode, name="data/demo_{}/{}"):
    arrays = {name.format(n, key): x for n in EPISODES for key, x in episode(n).items()}
    return write_hdf5(path, arrays)


def parts(group, vectors):
    camera = np.zeros((len(vectors), 4, 4, 3), np.uint8)
    return {f"{group}/grip": vectors[:, 0], f"{group}/hand": vectors[:, 1:], f"{group}/eye": camera}


def test_robomimic(tmp_path, caplog):
    def episode(n):
        seen = parts("obs", states(n)) | parts("next_obs", states(n, 1)[1:])
        others = {"states": 0 * states(n), "actions_abs": 0 * actions(n)}
        return seen | others | {"actions": actions(n), "dones": states(n)[:, 1] >= 2}

    path = grouped(tmp_path / "low_dim.hdf5", episode)
    assert_read(steps := load_transitions(path), final_observations=True)
    assert steps.observation_names == ("grip", "hand[0]", "hand[1]")
    assert "Images that are not read: 'next_obs/eye', 'obs/eye'" in caplog.text
    assert "Columns that are not read: 'actions_abs', 'dones', 'states'" in caplog.text

    chosen = load_transitions(path, columns={"observations": "obs/hand", "terminated": "dones"})
    assert chosen.next_observations.tolist() == [[1, 1.5], [2, 2.5], [3, 3.5]] * 3
    assert chosen.terminated.tolist() == [False, False, True] * 3


def test_groups_with_states_or_a_final_observation(tmp_path):
    path = tmp_path / "demos.h5"
    grouped(path, lambda n: {"states": states(n), "actions": actions(n)})
    assert_read(load_transitions(path))
    grouped(path, lambda n: {"obs": states(n, 1), "actions": actions(n)}, "traj_{}/{}")
    assert_read(load_transitions(path), final_observations=True)
    grouped(path, lambda n: {"obs": states(n, n), "actions": actions(n)})
    with pytest.raises(InputError, match="in data/demo_2, observations has 6, actions has 4"):
        load_transitions(path)


def test_d3rlpys_dump(tmp_path):
    arrays = {"num_episodes": 3, "version": "2.1"}
    for i, n in enumerate(EPISODES):
        episode = {"observations": states(n), "actions": actions(n), "terminated": n == 2}
        arrays |= {f"{key}_{i}": value for key, value in episode.items()}
    steps = load_transitions(write_hdf5(tmp_path / "buffer.h5", arrays))
    assert [len(episode) for episode in steps.episodes()] == [2, 4, 4]
    assert steps.observations[steps.terminated].tolist() == [[2, 3, 3.5]]


def lerobot_table(n):
    count = EPISODES[n]
    return pa.table(
        {
            "observation.state": pa.array(list(states(n)), pa.list_(pa.float32(), 3)),
            "observation.images.wrist": [{"bytes": b"png", "path": "a.png"}] * count,
            "action": list(actions(n)),
            "timestamp": np.arange(count) / 30,
            "episode_index": [n] * count,
            "frame_index": np.arange(count),
            "index": np.arange(count),
            "next.reward": np.arange(count) / 2,
            "next.done": np.arange(count) >= count - 2,
        }
    )


def test_lerobot(tmp_path, caplog):
    (tmp_path / "data/chunk-000").mkdir(parents=True)
    (tmp_path / "meta").mkdir()
    features = {"observation.images.top": {"dtype": "video"}, "action": {"dtype": "float32"}}
    (tmp_path / "meta/info.json").write_text(json.dumps({"features": features}))
    for n in EPISODES:
        pq.write_table(lerobot_table(n), tmp_path / f"data/chunk-000/episode_{n:06}.parquet")
    pq.write_table(pa.concat_tables(map(lerobot_table, EPISODES)), tmp_path / "all.parquet")
    for path in "", "data/chunk-000", "data/**/*.parquet", "all.parquet":
        assert_read(steps := load_transitions(tmp_path / path))
        assert steps.rewards[:5].tolist() == [0, 0.5, 0, 0.5, 1]
    assert "not read: 'observation.images.top', 'observation.images.wrist'" in caplog.text
    with pytest.raises(InputError, match="raise max_gigabytes"):
        load_transitions(tmp_path, max_gigabytes=1e-7)


def test_imitations_folder_and_its_parquet(tmp_path):
    rows = [
        {"obs": states(n, 1).tolist(), "acts": actions(n).tolist(), "terminal": n > 1}
        | {"infos": ["{}"] * count, "rews": [1.0] * count}
        for n, count in EPISODES.items()
    ]
    table, folder = pa.Table.from_pylist(rows), tmp_path / "final.npz"
    folder.mkdir()
    (folder / "state.json").write_text("{}")
    for i, shard in enumerate([table[:2], table[2:]]):
        with pa.ipc.new_stream(folder / f"data-0000{i}-of-00002.arrow", table.schema) as writer:
            writer.write(shard)
    pq.write_table(table, tmp_path / "train.parquet")
    for path in folder, tmp_path / "train.parquet":
        assert_read(steps := load_transitions(path), final_observations=True)
        assert steps.observations[steps.terminated, 0].tolist() == [2]
        assert steps.rewards.sum() == 12
        with pytest.raises(InputError, match="raise max_gigabytes"):
            load_transitions(path, max_gigabytes=1e-7)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "npz", "hdf5"])
def test_one_file_an_episode(tmp_path, suffix):
    (tmp_path / "notes.txt").write_text("Tuesday")
    (tmp_path / f"._episode_1.{suffix}").write_text("What macOS leaves on a memory stick")
    for n in EPISODES:
        path = tmp_path / f"episode_{n}.{suffix}"
        if suffix == "npz":
            np.savez(path, obs=states(n), action=actions(n))
        elif suffix == "hdf5":
            write_hdf5(path, parts("observations", states(n)) | {"action": actions(n)})
        else:
            names = ["obs_x", "obs_y", "obs_z", "a0", "a1"]
            table = pd.DataFrame(np.hstack([states(n), actions(n)]), columns=names)
            getattr(table[names[::-1] if n == 2 else names], f"to_{suffix}")(path, index=False)
    for path in tmp_path, tmp_path / "episode_*":
        assert_read(load_transitions(path))
    assert len(load_transitions(tmp_path / "episode_10*")) == 4


def test_a_file_of_several_unmarked_episodes_is_divided_at_its_resets(tmp_path):
    for name in "ab":
        np.savez(tmp_path / name, obs=np.r_[0:20, 100:120][:, None], action=np.full(40, 0.5))
    assert [len(episode) for episode in load_transitions(tmp_path).episodes()] == [19] * 4


def test_folders_and_patterns_that_cannot_be_read(tmp_path):
    with pytest.raises(InputError, match="no file matches"):
        load_transitions(tmp_path / "*.csv")
    (tmp_path / "1.csv").write_text("s,a\n0,0.5\n1,0.5\n")
    (tmp_path / "2.csv").write_text("s,a\n0,0.5\n,0.5\n")
    with pytest.raises(InputError, match=r"2\.csv, line 3 has a blank"):
        load_transitions(tmp_path)
    with pytest.raises(InputError, match="raise max_gigabytes"):
        load_transitions(tmp_path, max_gigabytes=2e-8)
    (tmp_path / "all.npz").touch()
    with pytest.raises(InputError, match="Choose with a pattern"):
        load_transitions(tmp_path)
