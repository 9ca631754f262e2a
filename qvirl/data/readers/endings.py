"""Where episodes end and why, for every layout. No transition that leaves here is a reset."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Int

from qvirl.data.readers.recording import Recording
from qvirl.data.readers.resets import Surprise
from qvirl.data.transitions import Transitions, leads_on
from qvirl.support.buffers import freeze
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)

Flags = Bool[np.ndarray, " n"]

MARK_THE_ENDS = (
    "so the ends of episodes are unknown. Add an episode column, or timeouts (true on the last "
    "row of an episode that was cut short)"
)


def to_transitions(recording: Recording, time_limit: int | None) -> Transitions:
    """The steps of a recording that `ordering.arranged` has put in order."""
    rows = _Rows.of(recording, time_limit)
    if not recording.exact:
        arrays, ends = recording.arrays, rows.ends
        successors = arrays.get("next_observations", arrays["observations"][1:])
        ordinary = ~(ends | _after(ends))
        surprise = Surprise.of(arrays["observations"], arrays["actions"], successors, ordinary)
        rows.drop_rows_after_the_end(surprise)
        rows.drop_automatic_resets(surprise)
        rows.count_time_limits(time_limit)
        rows.check_for_unmarked_resets(surprise)
    rows.relabel_time_limits(time_limit)
    return rows.transitions()


@dataclass
class _Rows:
    """What is known so far of each row.

    Attributes:
        last: The file divides its rows after this one, for whatever reason.
        continues: The next row may be the state that this one led to.
        has_successor: The state that this row led to is known, or may be the next row.
        kept: The row is a step of an episode.
    """

    recording: Recording
    terminated: Flags
    truncated: Flags
    last: Flags
    continues: Flags
    has_successor: Flags
    kept: Flags

    @classmethod
    def of(cls, recording: Recording, time_limit: int | None) -> Self:
        arrays = recording.arrays
        never = np.zeros(len(arrays["actions"]), bool)
        terminated, truncated, last = (
            arrays.get(name, never).copy() for name in ("terminated", "truncated", "last")
        )
        if "done" in arrays:
            if not {"terminated", "truncated"} & set(arrays):
                raise InputError(
                    "dones do not say whether an episode terminated or ran out of time. With "
                    "`columns`, name them as terminated or as truncated, or save both flags"
                )
            if "terminated" not in arrays:
                terminated = arrays["done"] & ~truncated
            truncated |= arrays["done"] & ~terminated
        elif "stopped" in arrays and "terminated" not in arrays:
            lengths = np.diff(np.flatnonzero(last), prepend=-1)
            terminated[last] = arrays["stopped"][last] & ~_out_of_time(lengths, time_limit)
        elif recording.divided and "terminated" not in arrays and np.ptp(_steps(last)[last]):
            log.warning("Nothing marks terminations, so every episode is read as cut short")
        ends, has_successor = terminated | truncated | last, ~never
        if "next_observations" in arrays:
            continues = leads_on(arrays["observations"], arrays["next_observations"])
        else:
            continues, has_successor = ~never[1:], np.append(~ends[:-1], False)
        continues = np.append(continues, False)
        return cls(recording, terminated, truncated, last, continues, has_successor, ~never)

    @property
    def ends(self) -> Flags:
        return self.terminated | self.truncated | self.last

    def drop_rows_after_the_end(self, surprise: Surprise) -> None:
        """Some loggers go on recording at the goal, with the flag still true."""
        divided = self.recording.divided
        starts = self.terminated & ~self.last & (_steps(self.last) == 1)
        terminating = np.unique(np.cumsum(_after(self.last))[self.terminated])
        if divided and 2 * starts.sum() > len(terminating):
            raise InputError(
                f"{self.recording.place(starts.argmax())} is terminal, yet first in its episode. "
                "If the rows are newest first, add a step column. If the flag describes the "
                "whole episode, keep it on the last row only"
            )
        stops = self.last
        for flag in self.truncated, self.terminated:
            inside = flag & ~stops & self.continues
            held, lapsed = inside & _before(flag), inside & ~_before(flag)
            # With no ordinary step to compare with, flagged rows are episodes of one step.
            possible = divided or surprise.ordinary_count > 0
            is_held = possible and held.any() and surprise.could_be_steps(held)
            if is_held:
                self.kept &= ~_after(held)
            # A termination may also lapse, as the robot leaves the goal, until the log stops.
            goes_on = divided or (is_held and stops[:-1].any())
            if flag is self.terminated and goes_on and surprise.could_be_steps(lapsed):
                stops = stops | ~self.continues | surprise.jumps
                self.kept &= _steps(flag & ~stops) >= _steps(stops)
            stops = stops | flag
        if not self.kept.all():
            log.warning(
                "Dropped %d rows that were recorded after their episode had ended",
                (~self.kept).sum(),
            )

    def drop_automatic_resets(self, surprise: Surprise) -> None:
        """Gymnasium's vector environments reset on the step after an ending, or on that step."""
        flagged = self.terminated | self.truncated
        ends = (flagged if flagged.any() else self.last) & self.continues & self.kept
        ends &= _before(self.kept & ~self.ends)
        after = _after(ends)
        recorded = "next_observations" in self.recording.arrays
        if surprise.are_resets(after) and self._reward_nothing(after):
            self.kept &= ~after
            self.has_successor |= ends
            log.warning("Dropped %d rows that only reset the task after an ending", after.sum())
        elif recorded and surprise.are_resets(ends):
            ends = (flagged | (self.last & self.continues)) & self.kept
            self.has_successor &= ~ends
            log.warning("In %d episodes the last successor is a reset, and is not used", ends.sum())

    def _reward_nothing(self, rows: Flags) -> bool:
        return not self.recording.arrays.get("rewards", 0 * rows)[rows].any()

    def count_time_limits(self, time_limit: int | None) -> None:
        """For a file that marks terminations only."""
        arrays = self.recording.arrays
        if self.recording.divided or {"truncated", "done", "next_observations"} & set(arrays):
            return
        if "last" in arrays and "part" not in arrays:
            return
        if "terminated" not in arrays and "last" not in arrays:
            raise InputError(f"it has neither terminals nor timeouts, {MARK_THE_ENDS}")
        if time_limit is None and not self.ends[-1]:
            raise InputError(f"it marks no time limits, {MARK_THE_ENDS}, or give time_limit")
        if time_limit is not None:
            timed_out = (_steps(self.ends | ~self.kept) % time_limit == 0) & ~self.terminated
            self.truncated |= timed_out
            self.has_successor &= ~timed_out
        counted = "" if time_limit is None else f", or after {time_limit} steps"
        log.warning("No time limits are marked, so episodes end where they terminate%s", counted)

    def check_for_unmarked_resets(self, surprise: Surprise) -> None:
        """The more a file says about its episodes, the more it is believed."""
        jumps = surprise.jumps & self.kept & self.continues & ~self.ends
        if not jumps.any():
            return
        arrays = self.recording.arrays
        fault = f"the state jumps after {self.recording.place(jumps.argmax())} as if it were reset"
        if self.recording.divided and not self.recording.presumed:
            log.warning("%d steps are kept inside their episodes, although %s", jumps.sum(), fault)
        elif (
            self.recording.presumed or arrays.get("truncated", arrays.get("done", np.False_)).any()
        ):
            self.truncated |= jumps
            self.has_successor &= ~jumps
            log.warning("Divided episodes in %d unmarked places: %s", jumps.sum(), fault)
        else:
            counted = "terminated" in arrays and not {"truncated", "next_observations"} & set(
                arrays
            )
            remedy = ", or give the right time_limit" * counted
            raise InputError(f"{fault}, but no ending is marked there, {MARK_THE_ENDS}{remedy}")

    def relabel_time_limits(self, time_limit: int | None) -> None:
        """Older loggers flag a time limit as a termination."""
        at_limit = _steps(self.ends | ~self.kept) == time_limit
        if (mislabelled := self.terminated & ~self.truncated & self.kept & at_limit).any():
            log.warning(
                "%d episodes are marked terminal at exactly the time limit of %d steps, and are "
                "read as cut short",
                *(mislabelled.sum(), time_limit),
            )
            self.terminated &= ~mislabelled
            self.truncated |= mislabelled

    def transitions(self) -> Transitions:
        """A row without a successor is dropped unless it terminated, when none is needed."""
        arrays = self.recording.arrays
        kept = self.kept & (self.has_successor | self.terminated)
        truncated = self.truncated | (self.last & ~self.terminated)
        truncated |= ~self.ends & _before(self.kept & ~kept)
        steps = {
            name: arrays[name] if kept.all() else arrays[name][kept]
            for name in {"observations", "actions", "rewards", "next_observations"} & set(arrays)
        }
        # A terminal step's successor is never valued, so its own state can stand in.
        known = self.has_successor[kept]
        if "next_observations" not in steps:
            steps["next_observations"] = arrays["observations"][np.flatnonzero(kept) + known]
        elif not known.all():
            pair = steps["next_observations"], steps["observations"]
            steps["next_observations"] = np.where(known[:, None], *pair)
        return Transitions(
            **{k: freeze(x) if x.dtype == np.float32 else x for k, x in steps.items()},
            terminated=self.terminated[kept],
            truncated=truncated[kept],
            observation_names=self.recording.observation_names,
            action_names=self.recording.action_names,
        )


def _out_of_time(lengths: Int[np.ndarray, " episodes"], time_limit: int | None) -> Flags:
    """For files that do not tell a time limit from a termination: the longest episodes met it."""
    longest = lengths == lengths.max()
    if time_limit is not None and lengths.max() < time_limit and longest.sum() == 1:
        return np.zeros_like(longest)
    log.info("The %d episodes of %d steps are read as cut short", longest.sum(), lengths.max())
    return longest


def _after(flags: Flags) -> Flags:
    return np.append(False, flags[:-1])


def _before(flags: Flags) -> Flags:
    return np.append(flags[1:], False)


def _steps(ends: Flags) -> Int[np.ndarray, " n"]:
    """How many rows each is past the latest of `ends` before it, or past the start."""
    rows = np.arange(len(ends))
    return rows + 1 - np.maximum.accumulate(np.where(_after(ends), rows, 0))
