"""A recording's rows, checked and put in order, each with its successor if the file has one."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from qvirl.data.readers.recording import ENDINGS, Recording
from qvirl.support.arrays import as_real, require_same_length
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)

Flags = Bool[np.ndarray, " n"]

# A counter that rises this many times in a row is counting one episode's steps.
CONVINCING_RUN = 4
# In usual steps: the gap that means a missing row, on a regular counter and on a jittery clock.
GAP, CLOCK_GAP = 1.5, 10.0


def arranged(recording: Recording) -> Recording:
    """Rows in the order of time. Whatever the file says of episodes is then in `last`."""
    arrays = recording.arrays
    count = len(recording)
    require_same_length(**{name: array for name, array in arrays.items() if name != "observations"})
    recording = recording.updated(row=arrays.get("row", np.arange(count)))
    if "first" in arrays:
        recording = recording.updated(last=np.append(arrays["first"][1:], True))
    if recording.divided or "last" in recording.arrays:
        last = recording.arrays.get("last", False) | (np.arange(count) == count - 1)
        recording = replace(recording.updated(last=last), divided=True)
    if len(arrays["observations"]) != count:
        recording = _with_extra_observations(recording)
    _require_filled(recording, "observations", "step")
    if {"episode", "step", "time"} & set(arrays):
        recording = _sorted(recording)
    recording = _with_actionless_rows(recording)
    if "rewards" in arrays and np.isnan(as_real("rewards", arrays["rewards"])).all():
        recording = replace(recording, arrays=_without(recording.arrays, "rewards"))
    _require_filled(recording, "actions", "next_observations", "rewards")
    return replace(recording, arrays=_without(recording.arrays, "episode", "step", "time", "first"))


def _without(arrays: dict[str, np.ndarray], *fields: str) -> dict[str, np.ndarray]:
    return {field: array for field, array in arrays.items() if field not in fields}


def _require_filled(recording: Recording, *fields: str) -> None:
    fault = "a blank" if recording.row_word == "line" else "a NaN or an infinity"
    for field in fields:
        if field in recording.arrays and not (ok := np.isfinite(recording.arrays[field])).all():
            row = np.argwhere(~ok)[0, 0]
            raise InputError(f"{recording.place(row)} has {fault} among its {field}")


def _sorted(recording: Recording) -> Recording:
    if _is_newest_first(recording):
        recording = recording.taking(np.arange(len(recording))[::-1])
    arrays = recording.arrays
    if not {"episode", "step"} & set(arrays):
        return recording
    episodes = _named_episodes(recording) if "episode" in arrays else _counted_episodes(recording)
    if "step" in arrays:
        order = np.lexsort((arrays["step"], episodes))
        recording, episodes = recording.taking(order), episodes[order]
    elif len(back := np.flatnonzero(np.diff(episodes) < 0)):
        raise InputError(
            f"{recording.place(back[0] + 1)} returns to an earlier episode. Give each episode a "
            "name of its own, or add a step column if their rows are mixed"
        )
    last = np.diff(episodes, append=-1) != 0
    if "step" in arrays:
        last |= _gaps(recording, last)
    # One counter that runs on over the whole file says nothing of episodes.
    divided = recording.divided or "episode" in arrays or episodes[-1] > episodes[0]
    last |= recording.arrays.get("last", False)
    return replace(recording.updated(last=last), divided=bool(divided))


def _is_newest_first(recording: Recording) -> bool:
    clock = recording.arrays.get("step", recording.arrays.get("time"))
    if clock is None:
        return False
    if clock.dtype == object:
        labels = pd.Series(clock, dtype=object)
        clock = pd.to_numeric(labels.str.replace(",", "."), errors="coerce").to_numpy()
        if np.isnan(clock).all():
            dates = pd.to_datetime(labels, format="ISO8601", errors="coerce", utc=True)
            clock = dates.dt.tz_localize(None).to_numpy()
    return bool((clock[1:] < clock[:-1]).sum() > (clock[1:] > clock[:-1]).sum())


def _named_episodes(recording: Recording) -> Int[np.ndarray, " n"]:
    names = recording.arrays["episode"]
    if (blank := pd.isna(names) | (names.astype(object) == "")).any():
        raise InputError(f"{recording.place(blank.argmax())} names no episode")
    return pd.factorize(names)[0]


def _counted_episodes(recording: Recording) -> Int[np.ndarray, " n"]:
    """With no episode column, one begins wherever the step counter starts again."""
    steps = recording.arrays["step"]
    rises = np.diff(steps.astype(float), prepend=np.inf)
    episodes = np.cumsum(rises <= 0) - 1
    late = (rises <= 0) & (steps > steps.min()) & (episodes > 0)
    # An episode may lack its first steps, but then most of them are long enough to tell.
    mixed = (late & (rises == 0)).any() or np.median(np.bincount(episodes)) < CONVINCING_RUN
    if late.any() and mixed:
        if "next_observations" in recording.arrays:
            return np.arange(len(steps))
        raise InputError(
            f"{recording.place(late.argmax())} is step {steps[late.argmax()]:g}, which neither "
            "follows the row before nor starts an episode. Add an episode column, or put each "
            "episode's rows together and in order"
        )
    return episodes


def _gaps(recording: Recording, last: Flags) -> Flags:
    """The rows after which a step is missing."""
    gaps: Float[np.ndarray, " n"] = np.diff(recording.arrays["step"], append=np.inf)
    if len(twice := np.flatnonzero((gaps == 0) & ~last)):
        first, second = sorted(recording.arrays["row"][twice[0] :][:2])
        raise InputError(
            f"{recording.row_word}s {first} and {second} are the same step of the same episode"
        )
    if last.all():
        return last
    usual = np.quantile(gaps[~last], 0.5, method="lower")
    multiples = gaps[~last] / usual
    regular = np.allclose(multiples, multiples.round(), atol=0.05)
    if (missing := ~last & (gaps > (GAP if regular else CLOCK_GAP) * usual)).any():
        log.warning("Steps are missing in %d places, where episodes are divided", missing.sum())
    return missing


def _with_extra_observations(recording: Recording) -> Recording:
    """For arrays with one observation more than actions in each episode."""
    arrays = recording.arrays
    observations, count = arrays["observations"], len(arrays["actions"])
    if "episode" in arrays:
        ends = np.diff(_named_episodes(recording), append=-1) != 0
    elif "last" in arrays:
        ends = arrays["last"]
    else:
        flags = [arrays[name] for name in ENDINGS if name in arrays]
        ends = np.any([*flags, np.arange(count) == count - 1], axis=0)
    if len(observations) != count + ends.sum() or "next_observations" in arrays:
        raise InputError(
            f"observations has {len(observations)}, actions has {count} rows, in {ends.sum()} "
            "episodes. They must have as many, or one observation more in each episode"
        )
    rows = np.arange(count) + np.cumsum(ends) - ends
    return recording.updated(
        observations=observations[rows], next_observations=observations[rows + 1], last=ends
    )


def _with_actionless_rows(recording: Recording) -> Recording:
    """For a table whose episodes each end in a row with an observation and no action."""
    arrays = recording.arrays
    rows = np.arange(len(recording))
    last = arrays.get("last", rows == rows[-1])
    if "next_observations" in arrays or not np.isnan(arrays["actions"][last]).all():
        return recording
    rows = rows[~last]
    steps = recording.taking(rows)
    flags = {
        name: arrays[name][rows] | (arrays[name] & last)[rows + 1]
        for name in ENDINGS
        if name in arrays
    }
    successors = arrays["observations"][rows + 1]
    return steps.updated(next_observations=successors, last=last[rows + 1], **flags)
