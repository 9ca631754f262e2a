"""Where episodes end and why, which decides each row's successor and whether it has a value."""

import logging

import numpy as np
from jaxtyping import Bool, Float, Int

from qvirl.data.transitions import Transitions, as_flags
from qvirl.support.arrays import as_rows, require_same_length
from qvirl.support.buffers import freeze
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)

Flags = Bool[np.ndarray, " n"]

# A step this many times longer than 95% of the others, in most coordinates, is taken for a reset.
RESET_JUMP = 5.0
UNKNOWN_ENDS = (
    "so the ends of episodes are unknown. Add next_observations, or timeouts (true on the last "
    "row of an episode that was cut short), or a table's episode column"
)


def from_rows(
    columns: dict[str, np.ndarray], time_limit: int | None = None, last: Flags | None = None
) -> Transitions:
    """`columns` have the names of the fields, or `done`. `last` marks known ends of episodes."""
    columns = dict(columns)
    for name in {"observations", "next_observations"} & set(columns):
        columns[name] = freeze(as_rows(name, columns[name]))
    count = len(columns["observations"])
    if "done" in columns and not {"terminated", "truncated"} & set(columns):
        raise InputError(
            "dones do not say whether an episode terminated or ran out of time. Save those as "
            "terminals and timeouts"
        )
    terminated = as_flags("terminals", columns.get("terminated"), count)
    truncated = as_flags("timeouts", columns.get("truncated"), count)
    flags = {"terminals": terminated, "timeouts": truncated}
    if "done" in columns:
        flags["dones"] = as_flags("dones", columns.pop("done"), count)
    require_same_length(observations=columns["observations"], **flags)
    if "dones" in flags:
        last = flags["dones"] if last is None else last | flags["dones"]
        if "terminated" not in columns:
            terminated = flags["dones"] & ~truncated
    if last is not None:
        truncated |= last & ~terminated
    elif count and not {"truncated", "next_observations"} & set(columns):
        if "terminated" not in columns:
            raise InputError(f"it has neither terminals nor timeouts, {UNKNOWN_ENDS}")
        truncated = _counted_timeouts(columns["observations"], terminated, time_limit)

    if time_limit is not None:
        mislabelled = terminated & ~truncated & (_steps(terminated | truncated) == time_limit)
        if mislabelled.any():
            log.warning(
                "%d episodes are marked terminal at exactly the time limit of %d steps, and are "
                "read as cut short",
                *(mislabelled.sum(), time_limit),
            )
        terminated, truncated = terminated & ~mislabelled, truncated | mislabelled
    columns |= {"terminated": terminated, "truncated": truncated}
    return Transitions(**columns) if "next_observations" in columns else _paired(columns)


def out_of_time(lengths: Int[np.ndarray, " episodes"], time_limit: int | None) -> Flags:
    """For files that do not tell a time limit from a termination: the longest episodes met it."""
    longest = lengths == lengths.max()
    if time_limit is not None and lengths.max() < time_limit and longest.sum() == 1:
        return np.zeros_like(longest)
    log.info("The %d episodes of %d steps are read as cut short", longest.sum(), lengths.max())
    return longest


def _steps(last: Flags) -> Int[np.ndarray, " n"]:
    """Each row's place in its episode, from 1."""
    rows = np.arange(len(last))
    return rows + 1 - np.maximum.accumulate(np.where(np.roll(last, 1), rows, 0))


def _counted_timeouts(
    observations: Float[np.ndarray, "n obs"], terminated: Flags, time_limit: int | None
) -> Flags:
    """For a file that marks terminations only."""
    if time_limit is None and not terminated[-1]:
        raise InputError(f"it marks no time limits, {UNKNOWN_ENDS}, or give time_limit")
    truncated = _steps(terminated) % (time_limit or len(terminated) + 1) == 0
    truncated &= ~terminated
    inner = np.flatnonzero(~(terminated | truncated)[:-1])
    if len(inner):
        moves = np.abs(observations[inner + 1] - observations[inner])
        usual = np.quantile(moves, 0.95, axis=0, method="lower")
        jumps = (moves > RESET_JUMP * usual)[:, usual > 0]
        if len(resets := inner[2 * jumps.sum(1) > jumps.shape[1]]):
            raise InputError(
                f"the state jumps after row {resets[0]} as if it were reset, but no ending is "
                f"marked there, {UNKNOWN_ENDS}, or give the right time_limit"
            )
    counted = "" if time_limit is None else f", or after {time_limit} steps"
    log.warning("No time limits are marked, so episodes end only where they terminate%s", counted)
    return truncated


def _paired(columns: dict[str, np.ndarray]) -> Transitions:
    """Take each row's successor from the next row, but never across the end of an episode."""
    observations, terminated = columns["observations"], columns["terminated"]
    require_same_length(**{name: np.atleast_1d(column) for name, column in columns.items()})
    rows = np.arange(len(observations))
    last = terminated | columns["truncated"] | (rows == len(rows) - 1)
    unknown = last & ~terminated
    cut_short = columns["truncated"] | (np.roll(unknown, -1) & ~last)
    # A terminal step's successor is never valued, so its own state can stand in.
    successors = observations[np.where(last, rows, rows + 1)[~unknown]]
    kept = {name: column[~unknown] for name, column in (columns | {"truncated": cut_short}).items()}
    return Transitions(**kept, next_observations=successors)
