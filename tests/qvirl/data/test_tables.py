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
    np.testing.assert_equal(vars(load(text)), vars(load(CLEAN)))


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
    np.testing.assert_equal(vars(load(text)), vars(load(CLEAN)))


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
        (CLEAN.replace("reward", "action_log_prob"), "whether 'action_log_prob' is one of"),
        (CLEAN.replace("reward", "next_obs_0"), "differ in the entry 1"),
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
