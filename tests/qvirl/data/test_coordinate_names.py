"""Each name is held against the value that MuJoCo gives that name."""

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from qvirl.data.coordinate_names import names_of

pytestmark = pytest.mark.filterwarnings("ignore:.*out of date")

WHOLE = {"exclude_current_positions_from_observation": False}
BODIES = "HalfCheetah", "Hopper", "Walker2d", "Ant", "Humanoid", "Swimmer"
CASES = [
    *((f"{body}-v{v}", options) for body in BODIES for v in "45" for options in ({}, WHOLE)),
    ("Ant-v4", {"use_contact_forces": True}),
    ("Ant-v5", {"include_cfrc_ext_in_observation": False}),
    ("Humanoid-v5", {"include_cinert_in_observation": False}),
    ("HumanoidStandup-v5", {"include_cvel_in_observation": False}),
    ("InvertedPendulum-v5", {}),
]


def moved(task, options):
    mujoco.set_mju_user_warning(lambda message: None)
    env = gym.make(task, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(15):
        action = env.action_space.sample() / 4
        observation = env.step(action)[0]
    observed, driven = names_of(env)
    values = dict(zip(observed + driven, [*observation, *action], strict=True))
    return values, env.unwrapped.model, env.unwrapped.data


@pytest.mark.parametrize(("task", "options"), CASES)
def test_names_hold_the_values_that_mujoco_has_for_them(task, options):
    values, model, data = moved(task, options)
    assert values["forward velocity"] == data.qvel[0]
    assert ("forward position" in values) == (options == WHOLE or "Pendulum" in task)
    for actuator, joint in enumerate(map(data.joint, model.actuator_trnid[:, 0])):
        name = joint.name.removesuffix("_joint")
        if name != "slider":
            assert values[f"{name} torque"] == pytest.approx(data.ctrl[actuator])
            assert values[f"{name} angle"] == joint.qpos[0]
            assert values[f"{name} velocity"] == pytest.approx(joint.qvel[0])
            force = data.qfrc_actuator[model.joint(joint.id).dofadr[0]]
            assert values.get(f"{name} applied force", force) == force
    if "Pendulum" not in task and "Swimmer" not in task:
        start = 0.7 if "Cheetah" in task else 0
        assert values["torso height"] + start == pytest.approx(data.body("torso").xpos[2], abs=0.03)
    for body in map(data.body, range(1, model.nbody)):
        for reading, value in [
            ("mass", model.body_mass[body.id]),
            ("linear velocity x", body.cvel[3]),
            (
                "contact force z",
                body.cfrc_ext[5].clip(-1, 1) if "Ant" in task else body.cfrc_ext[5],
            ),
        ]:
            assert values.get(f"{body.name} {reading}", value) == pytest.approx(value)


@pytest.mark.parametrize("version", "45")
def test_reacher(version):
    values, _, data = moved(f"Reacher-v{version}", {})
    assert values["joint1 sine"] == np.sin(data.joint("joint1").qpos[0])
    gap = data.body("fingertip").xpos - data.body("target").xpos
    assert values["y distance from target"] == gap[1]


def test_what_is_not_known_has_no_names():
    env = gym.make("Hopper-v5")
    reversed_ = gym.wrappers.TransformObservation(env, lambda s: s[::-1], env.observation_space)
    assert names_of(reversed_) == (None, names_of(env)[1])
    assert names_of(gym.wrappers.FrameStackObservation(env, 2))[0] is None
    assert names_of(gym.wrappers.FlattenObservation(env)) == names_of(env)
    assert names_of(type("Own", (type(env.unwrapped),), {"__module__": "own"})()) == (None, None)
    assert names_of(gym.make("MountainCarContinuous-v0")) == (None, None)
    assert names_of(gym.make("CartPole-v1"))[1] is None
