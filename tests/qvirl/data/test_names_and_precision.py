import numpy as np
import pandas as pd
import pytest

from qvirl import InputError, Transitions
from qvirl.data.examples import Examples
from qvirl.data.units import encode_actions
from qvirl.storage import load_model, save_model

RNG = np.random.default_rng(0)
WALK = RNG.normal(0, 0.02, (41, 2)).cumsum(0)
TABLE = pd.DataFrame({"obs_x": WALK[:-1, 0], "obs_y": WALK[:-1, 1], "push": RNG.normal(size=40)})
NAMED = Transitions(TABLE[["obs_x", "obs_y"]], TABLE[["push"]], WALK[1:])
SWAPPED = Transitions(TABLE[["obs_y", "obs_x"]], TABLE[["push"]], WALK[1:, ::-1])


def units_of(demos, bounds=(-1, 1)):
    return encode_actions(demos, demos[:0], bounds, None)[2]


def test_names_survive_slicing_joining_and_saving(tmp_path):
    joined = Transitions.concatenate([NAMED[:10].replace(rewards=None), SWAPPED[10:]])
    save_model((joined, units_of(joined)), tmp_path)
    steps, units = load_model(tmp_path)
    np.testing.assert_equal(vars(steps), vars(NAMED))
    assert (units.observation_names, units.action_names) == (("obs_x", "obs_y"), ("push",))
    assert NAMED.replace(actions=np.zeros((40, 2))).action_names is None


def test_auxiliary_columns_are_matched_by_name():
    respelt = SWAPPED.replace(observation_names=["State Y", "State X"])
    for aux in SWAPPED, respelt:
        np.testing.assert_equal(vars(encode_actions(NAMED, aux, (-9, 9), None)[1]), vars(NAMED))
    with pytest.raises(InputError, match=r"'obs_z'.* in the auxiliary transitions, but"):
        encode_actions(NAMED, NAMED.replace(observation_names=["obs_x", "obs_z"]), None, None)


def test_queries_are_matched_by_name():
    units, shuffled = units_of(NAMED), TABLE[["push", "obs_y", "obs_x"]]
    expected = np.column_stack([WALK[:-1], TABLE["push"].clip(-1, 1)])
    for query, rows in [
        (shuffled, expected),
        (shuffled.to_dict("list"), expected),
        (shuffled.iloc[3], expected[3:4]),
        (shuffled.iloc[3].to_dict(), expected[3:4]),
    ]:
        np.testing.assert_array_equal(np.hstack(units.user_rows(query, query)), rows)
        assert units.is_single(query) == (len(rows) == 1)
    np.testing.assert_array_equal(units.to_model(SWAPPED).inputs, units.to_model(NAMED).inputs)
    for query, message in [
        (TABLE[["obs_x", "push"]], "'obs_y' is not among"),
        (np.zeros(3), r"shape \(n, 2\)"),
        ([0, np.nan], "NaN"),
    ]:
        with pytest.raises(InputError, match=message):
            units.user_observations(query)


def test_a_query_may_give_whole_vectors():
    names = "grip", "position[0]", "position[1]"
    steps = Transitions(np.eye(3), [0.1, 0.2, 0.3], np.eye(3), observation_names=names)
    one, two = {"position": [2, 3], "grip": [1]}, {"position": [[2, 3]] * 2, "grip": [[1]] * 2}
    assert units_of(steps).user_observations(one).tolist() == [[1, 2, 3]]
    assert units_of(steps).user_observations(two).tolist() == [[1, 2, 3]] * 2


@pytest.mark.parametrize(("origin", "unit"), [(5.4e6, 1), (0, 1e-9), (1e-2, 1e-9), (-1e9, 1e3)])
def test_the_origin_and_the_units_change_nothing_that_a_network_sees(origin, unit):
    def seen(walk):
        steps = Transitions(walk[:-1], walk[1:, :1], walk[1:])
        steps = Transitions.concatenate([steps[:20], steps[np.arange(25, 40)]])
        assert [len(episode) for episode in steps.episodes()] == [20, 15]
        units = units_of(steps, None)
        examples, in_model = Examples.of(steps, units), units.to_model(steps)
        assert in_model.inputs.dtype == np.float32
        states = examples.on_device().states(np.arange(35))
        return np.hstack([states, examples.actions, in_model.inputs, in_model.next_observations])

    np.testing.assert_allclose(seen(origin + unit * WALK), seen(WALK), atol=1e-4)


def test_ordinary_data_are_float32_and_rounding_noise_is_not_magnified():
    states = np.column_stack([WALK, 0.3 + 1e-16 * RNG.normal(size=41), 1e-17 * WALK[:, 0]])
    steps = Transitions(states, WALK, states)
    assert steps.inputs.dtype == np.float32
    assert units_of(steps).observations.scale[2:].tolist() == [1, 1]
