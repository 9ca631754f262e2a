"""Forest plots: a named row for each series, under its group's heading, and a column a metric."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from experiments.reports.figures.chart import Chart
from experiments.reports.figures.style import (
    GUIDE,
    LINE_HEIGHT,
    MARKS,
    TALLEST_PAGE,
    Looks,
    characters,
    heading,
)

# The share of the width that the rows' names may take.
NAMES_SHARE = 0.36
# In inches. The margins hold the titles and the ticks.
MARGINS, NARROWEST_COLUMN = 0.7, 0.63


def draw_forest(chart: Chart, looks: Looks, width: float) -> list[Figure]:
    """Draw `chart` with these `looks`, on as many pages of this `width` in inches as it needs."""
    rows = chart.points[["group", "series"]].drop_duplicates()
    rows["name"] = [textwrap.fill(name, characters(NAMES_SHARE * width)) for name in rows["series"]]
    lines = 1 + rows["name"].str.count("\n") + 1.5 * ~rows["group"].duplicated()
    pages = (lines.cumsum() * LINE_HEIGHT) // (TALLEST_PAGE - MARGINS)
    titles = chart.runs["panel"].unique()
    parts = math.ceil(len(titles) / int((1 - NAMES_SHARE) * width / NARROWEST_COLUMN))
    return [
        _page(chart, shown, list(some_titles), looks, width)
        for _, shown in rows.groupby(pages)
        for some_titles in np.array_split(np.array(titles, object), parts)
    ]


def _page(
    chart: Chart, rows: pd.DataFrame, titles: list[str], looks: Looks, width: float
) -> Figure:
    first, lines = ~rows["group"].duplicated(), 1 + rows["name"].str.count("\n")
    ends = (lines + 1.5 * first).cumsum()
    rows = rows.assign(place=ends - lines / 2)
    figure = Figure((width, MARGINS + LINE_HEIGHT * ends.max()), layout="constrained")
    (columns,) = figure.subplots(1, len(titles), sharey=True, squeeze=False)
    room = characters((1 - NAMES_SHARE) * width / len(titles))
    for axes, title in zip(columns, titles, strict=True):
        points = chart.points[chart.points["panel"] == title]
        for point in points.merge(rows).itertuples():
            look = looks[point.series]
            axes.hlines(point.place, point.low, point.high, color=look["color"], linewidth=1)
            axes.plot(point.estimate, point.place, **look, **MARKS)
        shown = list(points["estimate"].dropna())
        if title in chart.marks:
            axes.axvline(chart.marks[title], **GUIDE)
            shown.append(chart.marks[title])
        # One wide interval must not squeeze the others together.
        if shown and (spread := np.ptp(shown)) > 0:
            low, high = axes.get_xlim()
            axes.set_xlim(max(low, min(shown) - spread / 2), min(high, max(shown) + spread / 2))
        axes.set_title(textwrap.fill(title, room, break_long_words=False))
        axes.xaxis.set_major_locator(
            MaxNLocator(3, steps=[1, 2, 4, 5, 10]) if titles[1:] else MaxNLocator(5)
        )
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(axis="y", color="#eeeeee", linewidth=0.5)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    columns[0].set_yticks(rows["place"], rows["name"])
    columns[0].set_ylim(ends.max() + 0.2, 0)
    for group, place in zip(rows["group"][first], (ends - lines)[first] - 0.5, strict=True):
        columns[-1].annotate(
            heading(group),
            (0.005, place),
            xycoords=("figure fraction", "data"),
            va="center",
            fontweight="bold",
            bbox={"color": "white", "pad": 1},
            annotation_clip=False,
            in_layout=False,
        )
    return figure
