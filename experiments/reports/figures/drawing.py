"""A chart as pages of a given width. Captions are left to the document that shows them."""

import io
import math
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from experiments.reports.figures.chart import Chart
from experiments.reports.figures.forest import draw_forest
from experiments.reports.figures.panels import PANELS, Panel
from experiments.reports.figures.style import (
    CHART_STYLE,
    GUIDE,
    LINE_HEIGHT,
    MARKS,
    TALLEST_PAGE,
    Look,
    Looks,
    characters,
    heading,
    look,
)
from experiments.reports.results.table import Results

MOST_SERIES, MOST_PANEL_ROWS = 6, 3
# In inches.
PANEL_HEIGHT, NARROWEST_PANEL = 1.22, 1.1
LEGEND_WIDTH, NARROWEST_BESIDE_LEGEND = 1.7, 4.5


class Band(NamedTuple):
    """A heading, a legend of a few series, and the panels that show them."""

    group: str
    heading: str
    series: list[str]
    panels: list[str]


def looks_of(results: Results) -> Looks:
    """Give each series of `results` one look, for whichever charts it appears in."""
    rows = pd.concat([results.rows, results.controls]).sort_values(["control", "place", "label"])
    looks: Looks = {}
    for method, series in rows[["method", "series"]].drop_duplicates().to_numpy():
        variant = 0
        while look(method, variant) in looks.values() and variant < 30:
            variant += 1
        looks[series] = look(method, variant)
    return looks


def render(chart: Chart, results: Results, width: float, *formats: str) -> list[list[bytes]]:
    """Return each page of `chart` as a file in each of `formats`. The rest is as for `draw`."""
    with mpl.rc_context(CHART_STYLE):
        return [[_saved(page, kind) for kind in formats] for page in draw(chart, results, width)]


def draw(chart: Chart, results: Results, width: float) -> list[Figure]:
    """Draw a chart on as many pages as it needs.

    Args:
        chart: What to draw.
        results: The runs that it was made of, which fix the series' looks and the reference.
        width: The pages' width in inches.
    """
    looks = looks_of(results)
    if chart.kind == "forest":
        return draw_forest(chart, looks, width)
    layout = _Layout(chart, looks, width)
    pages: list[list[Band]] = [[]]
    for band in layout.bands(results.reference):
        if pages[-1] and sum(map(layout.height, [*pages[-1], band])) > TALLEST_PAGE:
            pages.append([])
        pages[-1].append(band)
    return [layout.page(bands) for bands in pages if bands]


class _Layout(NamedTuple):
    chart: Chart
    looks: Looks
    width: float

    @property
    def legend_beside(self) -> bool:
        widest = self.chart.points.groupby("group")["panel"].nunique().max()
        return self.width >= NARROWEST_BESIDE_LEGEND and widest == 1

    def bands(self, reference: str) -> Iterator[Band]:
        """Spread a crowded group over several bands, each of which repeats the reference."""
        points = self.chart.points
        drawn = points.dropna(subset="estimate") if "estimate" in points else points
        for group, rows in drawn.groupby("group", sort=False):
            names = [name for name in self.looks if name in set(rows["series"])]
            fixed = [reference] if reference in names and len(names) > MOST_SERIES else []
            others = [name for name in names if name not in fixed]
            count = math.ceil(len(others) / (MOST_SERIES - len(fixed)))
            title = heading(group)
            for part in np.array_split(np.array(others, object), count):
                panels = list(rows.loc[rows["series"].isin(part), "panel"].unique())
                most = MOST_PANEL_ROWS * self.columns(panels)
                for start in range(0, len(panels), most):
                    yield Band(group, title, [*fixed, *part], panels[start : start + most])
                    title = group and f"{heading(group)}, continued"

    def columns(self, panels: list[str]) -> int:
        least = NARROWEST_PANEL * (1.5 if self.chart.kind in ("trends", "lines", "curves") else 1)
        rows = math.ceil(len(panels) / max(int(self.width / least), 1))
        return math.ceil(len(panels) / rows)

    def legend(self, band: Band) -> tuple[list[str], int]:
        """Return the legend's labels, and how many of them fit side by side."""
        room = characters((LEGEND_WIDTH if self.legend_beside else self.width) - 0.3)
        labels = [textwrap.fill(name, room) for name in band.series]
        lengths = np.array([max(map(len, label.splitlines())) + 5 for label in labels])
        for across in range(1 if self.legend_beside else len(labels), 1, -1):
            if sum(column.max() for column in np.array_split(lengths, across)) <= room:
                return labels, across
        return labels, 1

    def heights(self, band: Band) -> tuple[float, float, float]:
        """Return the heights of the band's heading, its legend and its panels."""
        labels, across = self.legend(band)
        lines = math.ceil(len(labels) / across) + sum(label.count("\n") for label in labels)
        rows = math.ceil(len(band.panels) / self.columns(band.panels))
        alone = self.chart.points["group"].nunique() == rows == 1
        body = rows * PANEL_HEIGHT * (1.6 if alone else 1)
        points = self.chart.points[self.chart.points["group"] == band.group]
        if self.chart.kind == "dots" and points.groupby("panel")["x"].nunique().max() > MOST_SERIES:
            body += 0.5  # The tasks' names are aslant.
        return 1.3 * LINE_HEIGHT if band.group else 0.02, 0.06 + lines * LINE_HEIGHT, body

    def height(self, band: Band) -> float:
        head, legend, body = self.heights(band)
        return head + (max(legend, body) if self.legend_beside else legend + body)

    def page(self, bands: list[Band]) -> Figure:
        heights = list(map(self.height, bands))
        heights[-1] += LINE_HEIGHT * bool(self.chart.x_label)
        figure = Figure((self.width, sum(heights)), layout="constrained")
        areas = figure.subfigures(len(bands), squeeze=False, height_ratios=heights)
        for area, band, height in zip(areas.flat, bands, heights, strict=True):
            head, legend_height, _ = self.heights(band)
            top, rest = area.subfigures(2, height_ratios=[head, height - head])
            top.text(0.005, 0.1, band.heading, fontweight="bold", va="bottom")
            if self.legend_beside:
                ratios = [self.width - LEGEND_WIDTH, LEGEND_WIDTH]
                body, side = rest.subfigures(1, 2, width_ratios=ratios)
            else:
                side, body = rest.subfigures(
                    2, height_ratios=[legend_height, height - head - legend_height]
                )
            labels, across = self.legend(band)
            joined: Look = {"linestyle": ""} if self.chart.kind in ("dots", "cost") else {}
            handles = [Line2D([], [], **self.looks[name] | joined, **MARKS) for name in band.series]
            side.legend(handles, labels, loc="upper left", ncols=across)
            self.panels(body, band)
        if self.chart.x_label:
            body.supxlabel(self.chart.x_label)
        return figure

    def panels(self, area: SubFigure, band: Band) -> None:
        chart, columns = self.chart, self.columns(band.panels)
        rows = math.ceil(len(band.panels) / columns)
        grid = area.subplots(rows, columns, squeeze=False, sharey=chart.shared_scale)
        width = (self.width - LEGEND_WIDTH * self.legend_beside - 0.5) / columns
        looks = {name: self.looks[name] for name in band.series}
        for axes, name in zip(grid.flat, band.panels, strict=False):
            points, runs = (
                each[(each["group"] == band.group) & (each["panel"] == name)]
                for each in (chart.points, chart.runs)
            )
            PANELS[chart.kind](Panel(axes, width, points, runs, looks))
            axes.set_title(textwrap.fill(name, characters(width)))
            if name in chart.marks:
                axes.axhline(chart.marks[name], **GUIDE)
            if chart.kind in ("dots", "trends"):
                _frame(axes, (chart.runs if chart.shared_scale else runs)["value"], chart.marks)
            if chart.kind == "cost":
                seconds = chart.points["x"]
                axes.set_xlim(seconds.min() / 2, seconds.max() * 2)
                scores = chart.points if chart.shared_scale else points
                _frame(axes, scores[["estimate", "low", "high"]].stack(), chart.marks)
        for axes in grid.flat[len(band.panels) :]:
            axes.remove()
        for axes in grid[:, 0]:
            axes.set_ylabel(textwrap.fill(chart.y_label, 15))


def _frame(axes: Axes, values: pd.Series, marks: dict[str, float]) -> None:
    """Fit the axis to the values. An interval from three seeds can be far wider, and runs off."""
    shown = [*values.dropna(), *marks.values()]
    if shown and (spread := np.ptp(shown)) > 0:
        axes.set_ylim(min(shown) - spread / 10, max(shown) + spread / 10)


def _saved(figure: Figure, kind: str) -> bytes:
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
    figure.savefig(file := io.BytesIO(), format=kind, dpi=200, metadata=undated)
    # The layout is settled, and the next format need not pay for it again.
    figure.set_layout_engine("none")
    return file.getvalue()
