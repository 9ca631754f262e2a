"""`qvirl demos`: what a file of demonstrations is understood to hold."""

import logging
import sys

import numpy as np
from jaxtyping import Float

from experiments.tasks.simulation.no_simulator import NoSimulator, describe_space
from qvirl import InputError, Transitions, load_transitions
from qvirl.data.readers.recording import MAX_GIGABYTES


def main(
    files: list[str],
    columns: list[str],
    time_limit: int | None,
    bounds: list[float] | None,
    max_gigabytes: float | None,
) -> None:
    named = {}
    for setting in columns:
        field, equals, names = setting.partition("=")
        if not equals:
            raise InputError(f"--columns takes FIELD=NAMES, as in actions=torque, got {setting!r}")
        named[field] = [name for name in names.split(",") if name]
    log, notes = logging.getLogger("qvirl.data.readers"), logging.StreamHandler(sys.stdout)
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    try:
        limit = MAX_GIGABYTES if max_gigabytes is None else max_gigabytes
        steps = load_transitions(files, time_limit=time_limit, max_gigabytes=limit, columns=named)
    finally:
        log.removeHandler(notes)
    for name, value in describe(steps, bounds).items():
        print(f"{name + ':':<14}{value}")
    if steps.observation_names or steps.action_names:
        sides = (", ".join(x or ["unnamed"]) for x in (steps.observation_names, steps.action_names))
        print(f"{'Columns:':<14}{' -> '.join(sides)}")


def describe(steps: Transitions, bounds: list[float] | None) -> dict[str, str]:
    episodes = steps.episode_numbers()
    lengths = np.bincount(episodes)
    last = np.cumsum(lengths) - 1
    terminated = int(steps.terminated[last].sum())
    cut_short = int((steps.truncated & ~steps.terminated)[last].sum())
    spaces = NoSimulator("none", bounds, None).spaces_of(steps)
    return {
        "Episodes": f"{len(lengths)}",
        "Transitions": f"{len(steps)}",
        "Lengths": _spread(lengths),
        "Endings": f"{terminated} terminated, {cut_short} cut short, "
        f"{len(lengths) - terminated - cut_short} unmarked",
        "Returns": "not recorded"
        if steps.rewards is None
        else _spread(np.bincount(episodes, steps.rewards)),
        "Observations": f"size {steps.observation_dim}, {_range(steps.observations)}",
        "Actions": f"size {steps.action_dim}, {_range(steps.actions)}",
        "Read as": describe_space(spaces.actions),
        "Saturation": _saturation(steps.actions, spaces.bounds),
    }


def _spread(values: Float[np.ndarray, " episodes"]) -> str:
    return f"mean {values.mean():.6g}, {_range(values)}"


def _range(values: Float[np.ndarray, "..."]) -> str:
    return f"from {values.min():.6g} to {values.max():.6g}"


def _saturation(actions: Float[np.ndarray, "n act"], bounds: tuple[np.ndarray, ...] | None) -> str:
    if bounds is None:
        return "does not apply"
    low, high = bounds
    if np.isinf(low).all():
        return f"none seen; {np.mean(np.abs(actions) > 1):.1%} of entries lie outside [-1, 1]"
    at, beyond = (actions == low) | (actions == high), (actions < low) | (actions > high)
    return f"{at.mean():.1%} of entries are at a bound, and {beyond.mean():.1%} beyond one"
