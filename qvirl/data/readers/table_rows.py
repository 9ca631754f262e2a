"""A table's rows, put in order and divided into episodes."""

import logging

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from qvirl.data.readers.endings import from_rows
from qvirl.data.transitions import Transitions
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)

Columns = dict[str, np.ndarray]


def from_table_rows(columns: Columns, time_limit: int | None) -> Transitions:
    """Blank cells are NaN. Beside the fields there are `line`, and perhaps `episode` and `step`.

    `part` counts the headers above a row: files that were joined may use the same episode names.
    """
    _require_filled(columns, "observations", "step")
    last = None
    if columns["part"][-1] > columns["part"][0] and not {"episode", "step"} & set(columns):
        columns = columns | {"episode": np.full((len(columns["line"]), 1), "whole", object)}
    if {"episode", "step"} & set(columns):
        order, last = _arrange(columns)
        columns = {name: column[order] for name, column in columns.items()}
        if "next_observations" not in columns and np.isnan(columns["actions"][last]).all():
            columns, last = _with_final_observations(columns, last)
        lengths = np.diff(np.flatnonzero(last), prepend=-1)
        if not {"terminated", "done"} & set(columns) and np.ptp(lengths) > 0:
            log.warning("No column marks terminations, so every episode is read as cut short")
    _require_filled(columns, "actions", "next_observations")
    if "rewards" in columns and np.isnan(columns["rewards"]).all():
        del columns["rewards"]
    _require_filled(columns, "rewards")
    fields = {k: v for k, v in columns.items() if k not in ("line", "part", "episode", "step")}
    return from_rows(fields, time_limit, last)


def _arrange(columns: Columns) -> tuple[Int[np.ndarray, " n"], Bool[np.ndarray, " n"]]:
    """The order of the rows, and in it those that no step follows."""
    lines = columns["line"]
    steps = columns["step"][:, 0] if "step" in columns else None
    if "episode" in columns:
        names = columns["episode"][:, 0]
        if (blank := names == "").any():
            raise InputError(f"line {lines[blank.argmax()]} names no episode")
        episodes = pd.factorize(pd.factorize(names)[0] + len(lines) * columns["part"])[0]
    else:
        assert steps is not None
        episodes = np.cumsum(np.diff(steps, prepend=np.inf) <= 0)
    if steps is None:
        if len(back := np.flatnonzero(np.diff(episodes) < 0)):
            raise InputError(
                f"line {lines[back[0] + 1]} returns to an earlier episode. Give each episode a "
                "name of its own, or add a step column if their rows are mixed"
            )
        return np.arange(len(lines)), np.diff(episodes, append=-1) != 0

    order = np.lexsort((steps, episodes))
    last, gaps = np.diff(episodes[order], append=-1) != 0, np.diff(steps[order], append=np.inf)
    if len(twice := np.flatnonzero((gaps == 0) & ~last)):
        first, second = lines[order[twice[0] :][:2]]
        raise InputError(f"lines {first} and {second} are the same step of the same episode")
    if not last.all() and (missing := ~last & (gaps > 1.5 * np.median(gaps[~last]))).any():
        log.warning("Steps are missing in %d places, where episodes are divided", missing.sum())
        last |= missing
    return order, last


def _with_final_observations(
    columns: Columns, last: Bool[np.ndarray, " n"]
) -> tuple[Columns, Bool[np.ndarray, " n"]]:
    """For a table whose episodes each end in a row with an observation and no action."""
    rows = np.flatnonzero(~last)
    steps = {name: column[rows] for name, column in columns.items()}
    steps["next_observations"] = columns["observations"][rows + 1]
    for flag in {"terminated", "truncated", "done"} & set(columns):
        steps[flag] = np.maximum(steps[flag], columns[flag][rows + 1] * last[rows + 1, None])
    return steps, last[rows + 1]


def _require_filled(columns: Columns, *fields: str) -> None:
    for field in fields:
        if field in columns and (blank := np.isnan(columns[field]).any(axis=1)).any():
            raise InputError(
                f"line {columns['line'][blank.argmax()]} has a blank among its {field}"
            )
