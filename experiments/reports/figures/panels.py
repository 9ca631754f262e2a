"""How each kind of chart draws one panel."""

import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from experiments.reports.figures.style import GUIDE, MARKS, Look, Looks, characters

# Joined points are shifted by at most this share of the gap between two amounts.
LARGEST_SHIFT = 0.04


class Panel(NamedTuple):
    """One pair of `axes`, so many inches in `width`, and the rows of a chart that it shows."""

    axes: Axes
    width: float
    points: pd.DataFrame
    runs: pd.DataFrame
    looks: Looks

    def each_series(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, Look]]:
        for name, look in self.looks.items():
            points, runs = (rows[rows["series"] == name] for rows in (self.points, self.runs))
            yield points, runs, look


def dots(panel: Panel) -> None:
    """Draw the series side by side for each task. Nothing joins them, as tasks have no order."""
    tasks = {task: place for place, task in enumerate(panel.points["x"].unique())}
    gap = 0.8 / (len(panel.looks) + 1)
    for i, (points, runs, look) in enumerate(panel.each_series()):
        shift = gap * (i + 1) - 0.4
        # A series may have no rows in this panel, and an empty column of text maps to text.
        at_points, at_runs = (rows["x"].map(tasks).astype(float) + shift for rows in (points, runs))
        beside = at_runs + min(gap / 3, 0.05 * len(tasks) / panel.width)
        seeds = runs["value"].where(runs.groupby("x")["value"].transform("count") > 1)
        panel.axes.scatter(beside, seeds, s=5, color=look["color"], alpha=0.45, linewidths=0)
        _estimates(panel.axes, at_points, points, look | {"linestyle": ""})
    for place in range(1, len(tasks), 2):
        panel.axes.axvspan(place - 0.5, place + 0.5, color="#f4f4f4", linewidth=0, zorder=-1)
    _name_places(panel, [] if panel.points["panel"].any() else list(tasks))
    panel.axes.set_xlim(-0.5, len(tasks) - 0.5)


def trends(panel: Panel) -> None:
    """Join each series' means from one amount of demonstration to the next."""
    ordered = panel.runs.sort_values("rank")["x"].unique()
    sizes = {size: place for place, size in enumerate(ordered)}
    shifts = np.linspace(-LARGEST_SHIFT, LARGEST_SHIFT, len(panel.looks))
    for shift, (points, _, look) in zip(shifts - shifts.mean(), panel.each_series(), strict=True):
        points = points.assign(place=points["x"].map(sizes) + shift).sort_values("place")
        _estimates(panel.axes, points["place"], points, look)
    _name_places(
        panel,
        [size.replace("trajectories", "traj.").replace("trajectory", "traj.") for size in sizes],
    )
    panel.axes.set_xlim(-0.3, len(sizes) - 0.7)


def cost(panel: Panel) -> None:
    """Draw each series at its seconds to fit, on a logarithmic axis."""
    for points, _, look in panel.each_series():
        _estimates(panel.axes, points["x"], points, look)
    panel.axes.set_xscale("log")
    panel.axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.axes.xaxis.set_major_formatter("{x:g}")
    panel.axes.xaxis.set_minor_formatter(NullFormatter())


def lines(panel: Panel) -> None:
    """Draw each series' mean as a line, in a band for its interval."""
    panel.axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    panel.axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    # Later markers are smaller, since lines may lie on top of each other.
    sizes = np.linspace(4, 2.5, len(panel.looks))
    for (points, _, look), size in zip(panel.each_series(), sizes, strict=True):
        band = points["x"], points["low"], points["high"]
        panel.axes.fill_between(*band, color=look["color"], alpha=0.1, linewidth=0)
        marks = MARKS | {"markersize": size, "markevery": 1 + int(len(points) / panel.width / 8)}
        panel.axes.plot(points["x"], points["estimate"], **look, **marks)


def calibration(panel: Panel) -> None:
    """Draw coverage against probability, with the diagonal on which they are equal."""
    lines(panel)
    panel.axes.plot([0, 1], [0, 1], **GUIDE)
    panel.axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    for axis in panel.axes.xaxis, panel.axes.yaxis:
        axis.set_ticks([0, 0.5, 1], ["0", "0.5", "1"])


def curves(panel: Panel) -> None:
    """Draw a line for each seed."""
    for _, runs, look in panel.each_series():
        for _, run in runs.groupby("seed"):
            panel.axes.plot(run["x"], run["value"], **look, **MARKS, markevery=[-1], alpha=0.8)
    panel.axes.xaxis.set_major_locator(MaxNLocator(2))
    panel.axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _estimates(axes: Axes, places: pd.Series, points: pd.DataFrame, look: dict[str, Any]) -> None:
    axes.vlines(places, points["low"], points["high"], color=look["color"], linewidth=0.8)
    axes.plot(places, points["estimate"], **look, **MARKS)


def _name_places(panel: Panel, names: list[str]) -> None:
    """Label the places 0, 1, ..., aslant if a word would not fit."""
    room = characters(panel.width / max(len(names), 1))
    if all(len(word) <= room for name in names for word in name.split()):
        panel.axes.set_xticks(range(len(names)), [textwrap.fill(name, room) for name in names])
    else:
        panel.axes.set_xticks(
            range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor"
        )


PANELS: dict[str, Callable[[Panel], None]] = {
    draw.__name__: draw for draw in (dots, trends, cost, lines, calibration, curves)
}
