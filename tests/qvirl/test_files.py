import pickle

import numpy as np
import pytest

from qvirl import InputError, load_transitions, save_transitions

TWO_EPISODES = {
    "observations": np.array([[0.0], [1], [2], [10], [11], [12]]),
    "actions": np.arange(6.0)[:, None],
    "timeouts": np.array([0, 0, 1, 0, 0, 1]),
}


@pytest.fixture
def load(tmp_path):
    def write_and_load(**arrays):
        np.savez(tmp_path / "demos.npz", **arrays)
        return load_transitions(tmp_path / "demos.npz")

    return write_and_load


def test_no_transition_crosses_the_end_of_an_episode(load):
    loaded = load(**TWO_EPISODES)
    pairs = np.hstack([loaded.observations, loaded.next_observations])
    assert pairs.tolist() == [[0, 1], [1, 2], [10, 11], [11, 12]]
    assert loaded.truncated.tolist() == [False, True, False, True]
    assert not loaded.terminated.any()


@pytest.mark.parametrize("key", ["terminals", "terminated", "terminations"])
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
        ({"obs": np.zeros((3, 1))}, "lacks .*observations.* its keys are .*obs"),
        (TWO_EPISODES | {"actions": np.zeros((5, 1))}, "observations has 6, actions has 5"),
        (TWO_EPISODES | {"timeouts": np.zeros(5)}, "timeouts has 5"),
        (TWO_EPISODES | {"truncated": np.zeros(6)}, "disagree"),
        (TWO_EPISODES | {"actions": np.array([{}] * 6)}, "pickle"),
        (TWO_EPISODES | {"format_version": 2}, "newer qvirl"),
        ({"observations": np.zeros((3, 1)), "actions": np.zeros((3, 1))}, "ends of episodes"),
        ({key: array[:0] for key, array in TWO_EPISODES.items()}, "holds no transitions"),
        (TWO_EPISODES | {"dones": np.ones(6)}, "dones"),
    ],
)
def test_unusable_archives_are_explained(load, arrays, message):
    with pytest.raises(InputError, match=f"demos.npz.*{message}"):
        load(**arrays)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (pickle.dumps([1]), "not a whole .npz"), (None, "No such file")],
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
