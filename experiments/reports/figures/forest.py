"""Columns of estimates that share their rows' labels."""

import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from experiments.reports.figures.chart import Chart
from experiments.reports.figures.overviews import COLUMNS, REFERENCES
from experiments.reports.figures.panels import GUIDE, MARKS, Looks
from experiments.reports.figures.style import LABEL_POINTS, look

LABEL_CHARACTERS, TITLE_CHARACTERS = 36, 13


def forest_height(chart: Chart) -> float:
    lines = sum(len(textwrap.wrap(x, LABEL_CHARACTERS)) for x in chart.points["x"].unique())
    return 0.6 + 0.16 * lines


def draw_forest(figure: Figure, chart: Chart, looks: Looks) -> None:
    places = {name: place for place, name in enumerate(chart.points["x"].unique())}
    titles = [title for title, _ in COLUMNS.values() if title in set(chart.points["panel"])]
    (columns,) = figure.subplots(1, len(titles), sharey=True, squeeze=False)
    for axes, title in zip(columns, titles, strict=True):
        points = chart.points[chart.points["panel"] == title]
        for point in points.itertuples():
            style, place = looks.get(point.series) or look(point.series), places[point.x]
            axes.plot([point.low, point.high], [place] * 2, color=style["color"], linewidth=1)
            axes.plot(point.estimate, place, **style, **MARKS)
        shown = list(points["estimate"].dropna())
        if title in REFERENCES:
            axes.axvline(REFERENCES[title], **GUIDE)
            shown.append(REFERENCES[title])
        # One wide interval must not squeeze the others together.
        if shown and (spread := np.ptp(shown)) > 0:
            low, high = axes.get_xlim()
            axes.set_xlim(max(low, min(shown) - spread / 2), min(high, max(shown) + spread / 2))
        axes.set_title(textwrap.fill(title, TITLE_CHARACTERS), fontsize=LABEL_POINTS - 1)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(labelsize=LABEL_POINTS - 1.5)
        axes.grid(axis="y", color="#eeeeee", linewidth=0.5)
    labels = [textwrap.fill(name, LABEL_CHARACTERS) for name in places]
    columns[0].set_yticks(range(len(places)), labels)
    columns[0].set_ylim(len(places) - 0.5, -0.5)
