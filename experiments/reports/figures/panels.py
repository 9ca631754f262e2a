"""How each kind of chart draws one panel."""

import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

Looks = dict[str, dict[str, Any]]

GUIDE: Any = {"color": "#999999", "linewidth": 0.6, "linestyle": "--", "zorder": 0}
MARKS: Any = {"markersize": 4, "markeredgewidth": 0.7, "linewidth": 0.9}


class Panel(NamedTuple):
    axes: Axes
    runs: pd.DataFrame
    points: pd.DataFrame
    looks: Looks
    reference: float | None

    def each_series(self) -> list[tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]]:
        return [
            (self.runs[self.runs["series"] == name], points, self.looks[name])
            for name in self.looks
            if len(points := self.points[self.points["series"] == name])
        ]


def categories(panel: Panel) -> None:
    names, series = list(panel.points["x"].unique()), panel.each_series()
    # Each category's width is shared by the series that it has.
    counts = panel.points["x"].value_counts()
    free = {
        name: iter(i + np.linspace(-0.45, 0.45, counts[name] + 2)[1:-1])
        for i, name in enumerate(names)
    }
    for runs, points, look in series:
        places = {name: next(free[name]) for name in points["x"]}
        beside = runs["x"].map(places) + 0.25 / (counts.max() + 1)
        _estimates(panel.axes, beside, runs, points["x"].map(places), points, look)
    ticks = [name.replace(" ", "\n", 1) if len(names) > 2 else name for name in names]
    panel.axes.set_xticks(range(len(names)), ticks)
    panel.axes.set_xlim(-0.5, len(names) - 0.5)
    _frame_seeds(panel)


def cost(panel: Panel) -> None:
    for runs, points, look in panel.each_series():
        _estimates(panel.axes, runs["fit_seconds"], runs, points["fit_seconds"], points, look)
    panel.axes.set_xscale("log")
    decades = np.ptp(np.log10(panel.axes.get_xlim()))
    spaced = LogLocator(subs=(1,) if decades > 2 else (1, 2, 5))
    panel.axes.xaxis.set_major_locator(spaced if decades > 0.7 else MaxNLocator(4))
    panel.axes.xaxis.set_major_formatter("{x:g}")
    panel.axes.xaxis.set_minor_formatter(NullFormatter())
    _frame_seeds(panel)


def lines(panel: Panel) -> None:
    panel.axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    series = panel.each_series()
    # Later markers are smaller, since lines may lie on top of each other.
    for (_, points, look), size in zip(series, np.linspace(4.5, 2.5, len(series)), strict=True):
        band = points["x"], points["low"], points["high"]
        panel.axes.fill_between(*band, color=look["color"], alpha=0.12, linewidth=0)
        panel.axes.plot(points["x"], points["estimate"], **look, **MARKS | {"markersize": size})


def calibration(panel: Panel) -> None:
    lines(panel)
    panel.axes.plot([0, 1], [0, 1], **GUIDE)
    panel.axes.set(xlim=(0, 1), ylim=(0, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])


def curves(panel: Panel) -> None:
    for runs, _, look in panel.each_series():
        for _, run in runs.groupby("seed"):
            panel.axes.plot(run["x"], run["value"], **look, **MARKS, markevery=[-1], alpha=0.8)
    panel.axes.xaxis.set_major_locator(MaxNLocator(3))
    panel.axes.xaxis.set_major_formatter(lambda x, _: f"{x / 1e3:g}k" if x >= 1e3 else f"{x:g}")


def intervals(panel: Panel) -> None:
    series = panel.each_series()
    for place, (_, points, look) in enumerate(series):
        point = points.iloc[0]
        panel.axes.plot(point[["low", "high"]], [place] * 2, color=look["color"], linewidth=1.5)
        panel.axes.plot(point["estimate"], place, **look, **MARKS | {"markersize": 5})
    names = [textwrap.fill(points["x"].iloc[0], 42) for _, points, _ in series]
    panel.axes.set_yticks(range(len(names)), names)
    panel.axes.set_ylim(len(names) - 0.5, -0.5)
    if panel.reference is not None:
        panel.axes.axvline(panel.reference, **GUIDE)
        panel.axes.set_xlim(-0.02, 1.02)


def _estimates(
    axes: Axes,
    run_places: pd.Series,
    runs: pd.DataFrame,
    places: pd.Series,
    points: pd.DataFrame,
    look: dict[str, Any],
) -> None:
    axes.scatter(run_places, runs["value"], s=5, color=look["color"], alpha=0.4, linewidths=0)
    axes.vlines(places, points["low"], points["high"], color=look["color"], linewidth=0.8)
    axes.plot(places, points["estimate"], **look, **MARKS)


def _frame_seeds(panel: Panel) -> None:
    """An interval from two or three seeds can be far wider than they are, and may run off."""
    shown = list(panel.runs["value"].dropna())
    if panel.reference is not None:
        panel.axes.axhline(panel.reference, **GUIDE)
        shown.append(panel.reference)
    if shown and (spread := np.ptp(shown)) > 0:
        low, high = panel.axes.get_ylim()
        panel.axes.set_ylim(max(low, min(shown) - spread / 4), min(high, max(shown) + spread / 4))


PANELS: dict[str, Callable[[Panel], None]] = {
    draw.__name__: draw for draw in (categories, cost, lines, calibration, curves, intervals)
}
