import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qvirl import InputError, load_transitions

CLEAN = """\
episode,obs_0,obs_1,action_0,reward,terminated
0,0.5,1,0.25,1,false
0,1.5,2,-0.5,1,false
0,2.5,3,0.75,1,true
1,10.5,4,0.125,2,false
1,11.5,5,0,2,false
1,12.5,6,1,2,false
"""
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "my table.csv"

    def write_and_load(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return load_transitions(path)

    return write_and_load


def lines(*rows):
    return "\n".join(rows) + "\n"


def test_a_clean_table(load):
    steps = load(CLEAN)
    assert steps.observations.tolist() == [[0.5, 1], [1.5, 2], [2.5, 3], [10.5, 4], [11.5, 5]]
    assert steps.next_observations[[0, 1, 3, 4], 0].tolist() == [1.5, 2.5, 11.5, 12.5]
    assert steps.actions.ravel().tolist() == [0.25, -0.5, 0.75, 0.125, 0]
    assert steps.terminated.tolist() == [False, False, True, False, False]
    assert steps.truncated.tolist() == [False, False, False, False, True]
    assert steps.rewards.tolist() == [1, 1, 1, 2, 2]


@given(
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    quoted=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    blank=st.sampled_from([None, "", "cells"]),
    title=st.booleans(),
    order=st.permutations(range(6)),
)
def test_a_table_as_people_save_it(
    load, separator, decimal, quoted, ending, mark, case, blank, title, order
):
    quote = '"' * (quoted or separator == decimal)
    rows = [
        separator.join(quote + case(row.split(",")[i]).replace(".", decimal) + quote for i in order)
        for row in (HEADER, *ROWS)
    ]
    if blank is not None:
        for place in 7, 3, 1, 0:
            rows.insert(place, separator * 5 if blank else "")
    text = mark + ending.join(["Robot log; day 2"] * title + rows)
    np.testing.assert_equal(load(text).arrays, load(CLEAN).arrays)


@pytest.mark.parametrize(
    "text",
    [
        lines("Episode ID,Observation 0,Observation 1,Action,Rewards,Terminal", *ROWS),
        lines("traj, state_x, state_y, act[0], r, is_terminal", *ROWS).replace(",", " , "),
        lines("," + HEADER, *(f"{i},{row}" for i, row in enumerate(ROWS))),
        lines(HEADER, *ROWS[:3], HEADER, *ROWS[3:]),
        lines(*(row + "," for row in (HEADER, *ROWS))),
        CLEAN.replace("-", "\N{MINUS SIGN}").replace("false", ""),
        CLEAN.replace("\n0,", "\n1.10,").replace("\n1,", "\n1.1,"),
        lines("step," + HEADER, *(f"{i % 3},{ROWS[i]}" for i in (2, 3, 0, 5, 4, 1))),
        lines(HEADER.replace("episode", "t"), *(f"{i % 3}{r[1:]}" for i, r in enumerate(ROWS))),
    ],
)
def test_other_names_and_arrangements(load, text):
    np.testing.assert_equal(load(text).arrays, load(CLEAN).arrays)


def test_chunks_change_nothing(load, monkeypatch):
    expected = load(CLEAN)
    monkeypatch.setattr("qvirl.data.readers.tables.CHUNK", 2)
    np.testing.assert_equal(vars(load(lines(HEADER, *ROWS[:2], "", "", *ROWS[2:]))), vars(expected))
    with pytest.raises(InputError, match="line 7 has 'x'"):
        load(CLEAN.replace("12.5", "x"))


def test_entries_go_by_their_numbers_and_successors_by_name(load):
    steps = load(lines("next_obs_2,obs_10,obs_2,obs_10_next,a", "3,2,1,4,0.5"))
    assert (steps.observations.tolist(), steps.next_observations.tolist()) == ([[1, 2]], [[3, 4]])


def test_a_last_row_without_an_action_is_the_final_observation(load):
    steps = load(
        lines("episode,s,a,terminated", "0,0,.1,0", "0,1,.2,0", "0,2,,1", "1,9,.3,0", "1,8,,")
    )
    assert np.hstack([steps.observations, steps.next_observations]).tolist() == [
        [0, 1],
        [1, 2],
        [9, 8],
    ]
    assert (steps.terminated.tolist(), steps.truncated.tolist()) == ([0, 1, 0], [0, 0, 1])


def test_no_transition_spans_two_files_that_were_joined(load):
    steps = load(lines("episode,s,a", "0,0,.5", "0,1,.5", "episode,s,a", "0,100,.5", "0,101,.5"))
    assert steps.next_observations.ravel().tolist() == [1, 101]


def test_no_transition_spans_a_missing_step(load):
    steps = load(lines("episode,step,s,a", *(f"0,{t},{t},0.5" for t in (0, 1, 2, 7, 8))))
    assert (steps.next_observations - steps.observations).ravel().tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("11.5", "n/a"), "line 6 has 'n/a' under 'obs_0'"),
        (CLEAN.replace("11.5", "(11.5)"), r"line 6 has '\(11.5\)'"),
        (CLEAN.replace("11.5", "inf"), "line 6 has 'inf'"),
        (CLEAN.replace("11.5", ""), "line 6 has a blank among its observations"),
        (CLEAN.replace("-0.5", ""), "line 3 has a blank among its actions"),
        (CLEAN.replace("true", "maybe"), "line 4 has 'maybe'.*neither true nor false"),
        (CLEAN.replace(".", ","), "line 2 has more cells"),
        (CLEAN.replace("11.5", "11,5"), "line 6 has more cells"),
        (CLEAN.replace(",", ";").replace("11.5", "11,5"), "one decimal mark"),
        (lines("episode;s;a", "0;1.234;0,5", "0;1.235;0,5"), "one decimal mark"),
        (lines("episode,s,a", '0,"1,234",1', "0,999,2"), "decimals or thousands"),
        (lines(HEADER, *ROWS, ROWS[0]), "line 8 returns to an earlier episode"),
        (lines("episode,t,s,a", "0,0,1,.5", "0,0,2,.5"), "lines 2 and 3 are the same step"),
        (CLEAN.replace("\n1,11", "\n,11"), "line 6 names no episode"),
        (CLEAN.replace("obs_1", "state_0"), "'obs_0' and 'state_0' name the same thing"),
        (CLEAN.replace("reward", "action_grip"), "whether 'action_grip' is one of"),
        (CLEAN.replace("reward", "next_obs_0"), "'obs_1' has no next observation"),
        (CLEAN.replace("terminated", "done"), "terminated or ran out of time"),
        (lines("s,a", "0,.5", "1,.5"), "ends of episodes are unknown"),
        (lines(*ROWS), "no line names both"),
        (lines(HEADER), "no rows"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_another_encoding_is_named(load):
    with pytest.raises(InputError, match="CSV UTF-8"):
        load(CLEAN, "utf-16")


def test_a_repeated_header_may_change_the_order_of_the_columns(load):
    first = lines("episode,obs_0,action,obs_1", "a,1,0.1,10", "a,2,0.2,20")
    steps = load(first + lines("\ufeffobs_1,Obs_0,episode,action", "30,3,a,0.3", "40,4,a,0.4"))
    np.testing.assert_allclose(steps.inputs, [[1, 10, 0.1], [3, 30, 0.3]])
    with pytest.raises(InputError, match=r"obs_2.* from line 5, but .*obs_1.* from line 2"):
        load(first + lines("episode,obs_0,obs_2,action", "0,3,30,0.3"))


def test_rows_may_be_newest_first(load):
    counted = [f"{i % 3}{row[1:]}" for i, row in enumerate(ROWS)]
    timed = [f"2024-05-01T10:00:0{i},{row}" for i, row in enumerate(ROWS)]
    for header, rows in (HEADER.replace("episode", "step"), counted), (f"time,{HEADER}", timed):
        np.testing.assert_equal(vars(load(lines(header, *rows[::-1]))), vars(load(CLEAN)))


@pytest.mark.parametrize(
    "steps", [[0, 0, 1, 1, 2, 2], np.random.default_rng(0).permutation(30) % 10]
)
def test_mixed_rows_need_an_episode_column(load, steps):
    with pytest.raises(InputError, match="Add an episode column"):
        load(lines("step,s,a", *(f"{step},{i},0.5" for i, step in enumerate(steps))))


def test_a_jittery_clock_divides_no_episode(load):
    times = np.random.default_rng(0).exponential(0.02, 40).cumsum() + 0.02 * np.arange(40)
    assert len(load(lines("episode,t,s,a", *(f"0,{t},{t},0.5" for t in times)))) == 39


def test_bookkeeping_is_neither_an_observation_nor_an_action(load, caplog):
    extras = "action_log_prob,state_timestamp,obs_timestamp,state_mode,observation.image"
    header = HEADER.replace("obs_0", "obs_x").replace("obs_1", "obs_v").replace("n_0", "n_torque")
    steps = load(lines(f"{header},{extras}", *(f"{row},-1.2,17e8,17e8,3,a.png" for row in ROWS)))
    np.testing.assert_equal(steps.arrays, load(CLEAN).arrays)
    assert (steps.observation_names, steps.action_names) == (("obs_x", "obs_v"), ("action_torque",))
    assert all(repr(name) in caplog.text for name in extras.split(","))


def test_users_can_name_the_columns(load, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(lines("trial,joint2,joint10,torque (Nm),r,done", *ROWS))
    columns = {"observations": "joint*", "actions": ["torque (Nm)"], "episode": "trial"}
    steps = load_transitions(path, columns=columns | {"terminated": "done"})
    np.testing.assert_equal(steps.arrays, load(CLEAN).arrays)
    for wrong, message in [
        ({"rewards": "gain"}, "'gain', named as rewards, is not among"),
        ({"states": "joint2"}, "must be one of observations"),
    ]:
        with pytest.raises(InputError, match=message):
            load_transitions(path, columns=columns | wrong)


@pytest.mark.parametrize("form", ["[{} {}]", '"[{}, {}]"', '"[ {}\n  {} ]"'])
def test_cells_may_hold_vectors(load, form):
    rows = [row.split(",") for row in ROWS]
    text = lines(
        "observation.state,action,episode_index,next.reward,next.terminated",
        *(f"{form.format(x, y)},[{a}],{e},{r},{end}" for e, x, y, a, r, end in rows),
    )
    np.testing.assert_equal(load(text).arrays, load(CLEAN).arrays)
    with pytest.raises(InputError, match=r"line 3 has .* but others have 2 entries"):
        load(text.replace(form.format(1.5, 2), "[1.5]"))


def test_a_far_origin_loses_no_digits(load):
    steps = load(lines("episode,s,a", *(f"0,5400000.{i}25,0.5" for i in range(4))))
    np.testing.assert_allclose(steps.observations.ravel() - 5.4e6, [0.025, 0.125, 0.225], atol=1e-8)
