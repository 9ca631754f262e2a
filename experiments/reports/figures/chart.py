"""A figure before it is drawn: its numbers, and the words around them."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

Kind = Literal["dots", "trends", "cost", "lines", "calibration", "curves", "forest"]


@dataclass(frozen=True, eq=False)
class Chart:
    """What one figure shows.

    Both tables have the columns `group`, `panel`, `series` and `x`. A group, such as one amount of
    demonstration, is a row of panels under a heading.

    Attributes:
        name: The stem of its files.
        title: The first words of its caption.
        caption: The rest of them.
        kind: How its panels are drawn.
        points: An `estimate` at each point, with its interval from `low` to `high`.
        runs: The `value` of each seed at each point.
        table: The estimates as text, if a table can hold them.
        table_note: The words beneath that table.
        x_label: The horizontal axis's label.
        y_label: The vertical axis's label.
        marks: A value to mark with a line, by panel.
        shared_scale: Whether all panels have the same vertical axis.
    """

    name: str
    title: str
    caption: str
    kind: Kind
    points: pd.DataFrame
    runs: pd.DataFrame
    table: pd.DataFrame | None = None
    table_note: str = ""
    x_label: str = ""
    y_label: str = ""
    marks: dict[str, float] = field(default_factory=dict)
    shared_scale: bool = True
