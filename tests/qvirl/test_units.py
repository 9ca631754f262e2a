import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qvirl import InputError, Transitions
from qvirl.data.bounds import as_box, clip_actions
from qvirl.data.scaling import Scaling
from qvirl.data.units import Units


def with_actions(actions):
    states = np.zeros((len(actions), 1))
    return Transitions(states, np.reshape(actions, (-1, 1)), states)


@given(st.floats(-100, 100), st.floats(0.1, 100))
def test_actions_at_a_bound_land_exactly_on_it(low, width):
    demos = with_actions([low, low + width, low + width / 2, low + 2 * width])
    scaled = Units.from_data(demos, demos, (low, low + width)).model_actions(demos.actions).ravel()
    assert scaled[[0, 1, 3]].tolist() == [-1, 1, 1]
    assert scaled[2] == pytest.approx(0, abs=1e-3)


def test_clipped_entries_are_counted(caplog):
    clipped = clip_actions(with_actions([-5, 0.3, 2, 1]), (-1, 1), "my file")
    assert clipped.actions.ravel() == pytest.approx([-1, 0.3, 1, 1])
    assert "2 of 4 action entries (50.0%) in my file" in caplog.text


@pytest.mark.parametrize("bounds", [(1, -1), (0, np.inf), ([0, 0, 0], 1), 1.0, (np.nan, 1)])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(InputError, match="action_bounds"):
        as_box(bounds, 2)


def test_a_coordinate_that_only_other_data_move_takes_its_scale_from_them():
    main, other = np.array([[7.0, 0, -1], [7, 0, 1]]), np.array([[7.0, 8, -1], [7, 8, 1]])
    assert Scaling.from_data(main, other).scale.tolist() == [1, 1, 1]
    assert Scaling.from_data(main, other * [1, 10, 1]).scale[1] == 10
