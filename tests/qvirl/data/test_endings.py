"""Logs of real simulators and of a drifting point, with the faults that loggers put in them."""

import gymnasium as gym
import h5py
import numpy as np
import pandas as pd
import pytest

from qvirl import InputError, load_transitions

KEYS = "observations", "actions", "next_observations", "rewards", "terminals", "timeouts"


@pytest.fixture(params=["npz", "hdf5", "csv", "parquet"])
def load(request, tmp_path):
    """The same arrays, through each reader."""
    path = tmp_path / f"demos.{request.param}"

    def write_and_load(arrays, without=(), **options):
        arrays = {key: np.asarray(array) for key, array in arrays.items() if key not in without}
        if request.param == "npz":
            np.savez(path, **arrays)
        elif request.param == "hdf5":
            with h5py.File(path, "w") as file:
                file.update(arrays)
        else:
            table = pd.DataFrame({key: array.tolist() for key, array in arrays.items()})
            getattr(table, f"to_{request.param}")(path, index=False)
        return load_transitions(path, **options)

    return write_and_load


def lengths(steps):
    return np.bincount(steps.episode_numbers()).tolist()


def vector_log(task, mode, count, limit):
    env = gym.make_vec(task, 1, "sync", {"autoreset_mode": mode}, max_episode_steps=limit)
    env.action_space.seed(0)
    state, rows = env.reset(seed=0)[0], []
    for _ in range(count):
        action = env.action_space.sample()
        successor, *outcome, _ = env.step(action)
        rows.append([column[0] for column in (state, action, successor, *outcome)])
        state = successor
    return dict(zip(KEYS, map(np.array, zip(*rows, strict=True)), strict=True))


def walk(count, seed=0):
    moves = np.random.default_rng(seed).normal(0, 0.1, (count, 2))
    states = np.vstack([[seed, -seed], moves]).cumsum(0)
    return {"observations": states[:-1], "actions": moves, "next_observations": states[1:]}


def walks(*counts):
    parts = [walk(count, 3 * seed) for seed, count in enumerate(counts)]
    return {key: np.vstack([part[key] for part in parts]) for key in parts[0]}


def marks(text):
    return np.array([letter == "x" for letter in text.replace(" ", "")])


@pytest.mark.parametrize("without", [(), ("next_observations",)])
@pytest.mark.parametrize("division", ["episode", "timeouts"])
@pytest.mark.parametrize("flags", ["..xxxxxx ...xxxx", "..xx..xx ...xx.."])
def test_rows_recorded_at_the_goal_are_dropped(load, caplog, without, division, flags):
    ends = {"episode": [0] * 8 + [1] * 7, "timeouts": marks(".......x ......x")}
    steps = load(walks(8, 7) | {"terminals": marks(flags), division: ends[division]}, without)
    assert lengths(steps) == [3, 4]
    assert np.flatnonzero(steps.terminated).tolist() == [2, 6]
    assert "Dropped 8 rows" in caplog.text


@pytest.mark.parametrize("without", [(), ("next_observations",)])
def test_episodes_of_one_step_are_not_a_held_flag(load, without):
    steps = load(walks(9, 1, 1, 9) | {"terminals": marks("........x x x ........x")}, without)
    assert lengths(steps) == [9, 1, 1, 9]


@pytest.mark.parametrize(("task", "limit"), [("Pendulum-v1", 5), ("HalfCheetah-v5", 40)])
def test_a_reset_on_the_next_step_is_dropped(load, task, limit):
    log = vector_log(task, "NextStep", 3 * limit + 2, limit)
    steps = load(log)
    assert lengths(steps) == [limit] * 3
    np.testing.assert_allclose(steps.rewards, log["rewards"][log["rewards"] != 0], rtol=1e-6)
    assert lengths(load(log, ["next_observations", "rewards"])) == [limit, limit, limit - 1]


@pytest.mark.parametrize(("task", "limit"), [("Pendulum-v1", 5), ("HalfCheetah-v5", 40)])
def test_a_reset_on_the_same_step_is_no_successor(load, task, limit):
    steps = load(vector_log(task, "SameStep", 3 * limit, limit))
    assert lengths(steps) == [limit - 1] * 3
    assert steps.truncated.sum() == 3


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_termination_survives_an_automatic_reset(load, mode):
    log = vector_log("CartPole-v1", mode, 200, 500)
    steps = load(log)
    assert steps.terminated.sum() == log["terminals"].sum() > 5
    assert len(steps) == (log["rewards"] == 1).sum()
    assert np.abs(steps.next_observations - steps.observations)[:, 2].max() < 0.08


def test_a_walk_that_timeouts_only_cut_keeps_its_steps(load):
    arrays = walk(60) | {"timeouts": np.arange(60) % 10 == 9, "rewards": np.zeros(60)}
    assert lengths(load(arrays)) == [10] * 6


def test_an_unmarked_reset_is_never_a_transition(load, caplog):
    arrays = walks(30, 30, 30)
    shifted = arrays | {"next_observations": np.roll(arrays["observations"], -1, axis=0)}
    with pytest.raises(InputError, match=r"jumps after (row 29|line 31)"):
        load(shifted)
    with pytest.raises(InputError, match="jumps after"):
        load(arrays | {"step": np.arange(90)}, ["next_observations"], columns={"step": "step"})
    missed_one = arrays | {"timeouts": np.isin(np.arange(90), [29, 89])}
    assert lengths(load(missed_one, ["next_observations"])) == [29] * 3
    assert "Divided episodes in 1 unmarked places" in caplog.text


def test_a_reset_no_longer_than_a_first_step_is_found_by_the_dynamics(load):
    rng, states, actions = np.random.default_rng(0), [], []
    for _ in range(10):
        state = rng.normal(0, 0.5, 2)
        for _ in range(30):
            states.append(state)
            actions.append(-state.sum() + 0.1 * rng.normal())
            state = state + np.array([0.3 * state[1], 0.5 * actions[-1]])
    arrays = {"observations": states, "actions": actions, "step": np.arange(300)}
    with pytest.raises(InputError, match="as if it were reset"):
        load(arrays, columns={"step": "step"})
    assert (
        lengths(load(arrays | {"step": np.arange(300) % 30}, columns={"step": "step"})) == [29] * 10
    )


def test_d3rlpys_episode_terminals(load):
    flags = {"episode_terminals": marks("...x ..x ..x"), "terminals": marks(".... ... ..x")}
    assert lengths(load(walks(4, 3, 3) | flags, ["next_observations"])) == [3, 2, 3]


@pytest.mark.parametrize(
    "name", ["cs285_Ant-v4", "cs285_Hopper-v4", "imitation_cartpole", "stable_baselines_pendulum"]
)
def test_no_step_of_public_demonstrations_is_taken_for_a_reset(shared, caplog, name):
    load_transitions(shared / "demos" / f"{name}.npz")
    assert "reset" not in caplog.text


def test_a_flag_that_describes_the_whole_episode_is_refused(load):
    with pytest.raises(InputError, match="keep it on the last row only"):
        load(walks(4, 4) | {"episode": [0] * 4 + [1] * 4, "terminals": marks("xxxx ....")})


def test_one_name_for_many_episodes_loses_none(load):
    log = vector_log("CartPole-v1", "SameStep", 300, 500)
    steps = load(log | {"episode": np.zeros(300, int)}, ["next_observations"])
    assert steps.terminated.sum() == log["terminals"].sum()
