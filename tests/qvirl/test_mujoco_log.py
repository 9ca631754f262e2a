import mujoco
import pytest

from qvirl.inference.simulator import Simulator
from qvirl.support.mujoco_log import mujoco_warnings_logged


@pytest.fixture(autouse=True)
def _as_in_a_new_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(None)
    yield
    mujoco.set_mju_user_warning(handler)


def test_a_fits_environments_print_nothing_and_leave_nothing_behind(tmp_path, capfd):
    Simulator.of("HalfCheetah-v5").make().close()
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    assert mujoco.get_mju_user_warning() is None


def test_a_warning_that_matters_is_logged_once(caplog):
    model = mujoco.MjModel.from_xml_string(
        "<mujoco><worldbody><body><joint/><geom size='1'/></body></worldbody></mujoco>"
    )
    with mujoco_warnings_logged():
        for data in mujoco.MjData(model), mujoco.MjData(model):
            data.qpos[:] = float("nan")
            mujoco.mj_step(model, data)
    assert caplog.text.count("The simulation is unstable") == 1


def test_a_programs_own_handler_stays():
    mujoco.set_mju_user_warning(print)
    with mujoco_warnings_logged():
        assert mujoco.get_mju_user_warning() is print
    assert mujoco.get_mju_user_warning() is print
