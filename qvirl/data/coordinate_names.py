"""Readable names for the observation and action coordinates of Gymnasium's control tasks."""

import re
from typing import Any

import gymnasium as gym

Names = tuple[str, ...]

# Any other observation or action wrapper may mix coordinates, so that the names no longer hold.
NAME_KEEPING_WRAPPERS = (
    gym.wrappers.ClipAction,
    gym.wrappers.DtypeObservation,
    gym.wrappers.FlattenObservation,
    gym.wrappers.NormalizeObservation,
    gym.wrappers.RescaleAction,
    gym.wrappers.RescaleObservation,
)
CLASSIC_OBSERVATIONS = {
    "pendulum": ("angle cosine", "angle sine", "angular velocity"),
    "cartpole": ("cart position", "cart velocity", "pole angle", "pole angular velocity"),
}
# The tasks that observe joint positions and then velocities, and how many leading positions they
# leave out when told to exclude the current position.
SKIPPED_POSITIONS = {
    **{"half_cheetah": 1, "hopper": 1, "walker2d": 1, "inverted_pendulum": 0},
    **{"ant": 2, "humanoid": 2, "humanoidstandup": 2, "swimmer": 2},
}
# MuJoCo's joint types, so that naming coordinates need not import it.
FREE, BALL, SLIDE, HINGE = range(4)
# Along, and about, the x, y and z axes.
POSITIONS = "forward position", "sideways position", "{body} height"
VELOCITIES = "forward velocity", "sideways velocity", "vertical velocity"
ROTATIONS = "roll", "pitch", "yaw"


def names_of(env: gym.Env) -> tuple[Names | None, Names | None]:
    """The names of a task's observation coordinates, and of its action coordinates.

    Args:
        env: An environment, with any wrappers.

    Returns:
        For the observation and for the action, one unique name for each coordinate, such as
        "forward velocity", "torso height", "bthigh angle" or "bthigh torque". Either is None if
        the layout is not known for certain.
    """
    task = env.unwrapped
    return (
        _checked(_observation_names(task), env, env.observation_space, gym.ObservationWrapper),
        _checked(_action_names(task), env, env.action_space, gym.ActionWrapper),
    )


def _checked(names: list[str], env: gym.Env, space: gym.Space, changer: type) -> Names | None:
    while isinstance(env, gym.Wrapper):
        if isinstance(env, changer) and not isinstance(env, NAME_KEEPING_WRAPPERS):
            return None
        env = env.env
    return tuple(names) if space.shape == (len(names),) == (len(set(names)),) else None


def _gymnasium_task(task: Any) -> tuple[str, str]:
    """The task's name and version, or nothing for a class that is not Gymnasium's own."""
    pattern = r"gymnasium\.envs\.(?:mujoco|classic_control)\.(\w+?)(?:_(v[45]))?"
    found = re.fullmatch(pattern, type(task).__module__)
    return (found[1], found[2] or "") if found else ("", "")


def _observation_names(task: Any) -> list[str]:
    name, version = _gymnasium_task(task)
    if name in CLASSIC_OBSERVATIONS:
        return list(CLASSIC_OBSERVATIONS[name])
    if name == "reacher":
        joints = [_joint_name(task.model, joint) for joint in range(2)]
        return [
            *(f"{joint} {function}" for function in ("cosine", "sine") for joint in joints),
            *("target x", "target y", *(f"{joint} velocity" for joint in joints)),
            *(f"{axis} distance from target" for axis in ("xyz" if version == "v4" else "xy")),
        ]
    if name not in SKIPPED_POSITIONS:
        return []
    pairs = [_joint_coordinates(task.model, joint) for joint in range(task.model.njnt)]
    positions, velocities = ([each for pair in pairs for each in pair[i]] for i in range(2))
    if getattr(task, "_exclude_current_positions_from_observation", True):
        positions = positions[SKIPPED_POSITIONS[name] :]
    return [*positions, *velocities, *_body_readings(task, name, version, velocities)]


def _joint_coordinates(model: Any, joint: int) -> tuple[list[str], list[str]]:
    """A joint's positions and velocities. Those that move the whole body are named for that."""
    kind, body = model.jnt_type[joint], model.body(model.jnt_bodyid[joint])
    name, axis = _joint_name(model, joint), abs(model.jnt_axis[joint]).argmax()
    if kind == FREE:
        return (
            [place.format(body=body.name) for place in POSITIONS]
            + [f"{body.name} quaternion {part}" for part in "wxyz"],
            [*VELOCITIES, *(f"{rotation} velocity" for rotation in ROTATIONS)],
        )
    if kind == BALL:
        return [f"{name} quaternion {x}" for x in "wxyz"], [f"{name} {x} velocity" for x in "xyz"]
    if body.id != 1:
        return [f"{name} {'position' if kind == SLIDE else 'angle'}"], [f"{name} velocity"]
    if kind == SLIDE:
        return [POSITIONS[axis].format(body=body.name)], [VELOCITIES[axis]]
    return [f"{body.name} {ROTATIONS[axis]}"], [f"{ROTATIONS[axis]} velocity"]


def _body_readings(task: Any, name: str, version: str, velocities: list[str]) -> list[str]:
    """What Ant and the humanoids observe after the joints. v5 leaves out what is always zero."""
    if version == "v5":
        included = [
            part for part, size in getattr(task, "observation_structure", {}).items() if size
        ]
    elif name.startswith("humanoid"):
        included = ["cinert", "cvel", "qfrc_actuator", "cfrc_ext"]
    else:
        included = ["cfrc_ext"] if getattr(task, "_use_contact_forces", False) else []
    first_body, first_joint = (1, 6) if version == "v5" else (0, 0)
    bodies = [task.model.body(i).name or f"body {i}" for i in range(first_body, task.model.nbody)]

    def of_bodies(*quantities: str) -> list[str]:
        return [f"{body} {quantity}" for body in bodies for quantity in quantities]

    def along_axes(*quantities: str) -> list[str]:
        return [f"{quantity} {axis}" for quantity in quantities for axis in "xyz"]

    inertias = (f"inertia {axes}" for axes in ("xx", "yy", "zz", "xy", "xz", "yz"))
    readings = {
        "cinert": of_bodies(*inertias, *along_axes("mass moment"), "mass"),
        "cvel": of_bodies(*along_axes("angular velocity", "linear velocity")),
        "qfrc_actuator": [
            velocity.replace("velocity", "applied force") for velocity in velocities[first_joint:]
        ],
        "cfrc_ext": of_bodies(*along_axes("contact torque", "contact force")),
    }
    return [each for part, names in readings.items() if part in included for each in names]


def _action_names(task: Any) -> list[str]:
    name, version = _gymnasium_task(task)
    if not version:
        return ["torque"] if name == "pendulum" else []
    model = task.model
    if model.actuator_trntype.any():  # Some actuator drives something other than a joint.
        return []
    return [
        f"{_joint_name(model, joint)} {'force' if model.jnt_type[joint] == SLIDE else 'torque'}"
        for joint in model.actuator_trnid[:, 0]
    ]


def _joint_name(model: Any, joint: int) -> str:
    return model.joint(joint).name.removesuffix("_joint") or f"joint {joint}"
