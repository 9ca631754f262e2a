"""A chart as a figure: its panels, then its legend, then its note."""

import io
import math
import textwrap

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.reports.figures.chart import Chart
from experiments.reports.figures.forest import draw_forest, forest_height
from experiments.reports.figures.panels import MARKS, PANELS, Looks, Panel
from experiments.reports.figures.style import LABEL_POINTS, LOOKS, NOTE_POINTS, STYLE, look
from experiments.reports.results.table import Results

# A generous average, in ems.
CHARACTER_WIDTH = 0.56
# In inches.
LEAST_PANEL_WIDTH, LEAST_POINT_WIDTH = 1.7, 0.13


def looks_of(results: Results, charts: list[Chart]) -> Looks:
    """One look for each series, whichever charts it appears in."""
    pairs = {
        (row.method, row.series)
        for table in (results.rows, *(chart.runs for chart in charts))
        for row in table[["method", "series"]].drop_duplicates().itertuples()
    }
    order = {method: place for place, method in enumerate(LOOKS)}
    looks: Looks = {}
    for method, series in sorted(pairs, key=lambda pair: (order.get(pair[0], 99), pair)):
        variant = 0
        while look(method, variant) in looks.values() and variant < 30:
            variant += 1
        looks[series] = look(method, variant)
    return looks


def render(chart: Chart, looks: Looks, width: float, *formats: str) -> list[bytes]:
    with mpl.rc_context(STYLE | {"svg.hashsalt": "qvirl"}):
        figure, files = _draw(chart, looks, width), []
        for kind in formats:
            undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
            figure.savefig(file := io.BytesIO(), format=kind, dpi=200, metadata=undated)
            files.append(file.getvalue())
    return files


def _draw(chart: Chart, looks: Looks, width: float) -> Figure:
    named_in_rows = chart.kind in ("intervals", "forest")
    shown = [name for name in looks if name in set(chart.points["series"]) and not named_in_rows]
    room = _characters(width - 0.2, LABEL_POINTS)
    labels = [textwrap.fill(name, room - 8) for name in shown]
    across = max(min(room // (max(map(len, labels), default=0) + 8), len(labels)), 1)
    legend_lines = math.ceil(len(labels) / across) + sum(label.count("\n") for label in labels)
    note = textwrap.wrap(chart.note, _characters(width - 0.1, NOTE_POINTS))
    note_height = 0.08 + len(note) * 1.25 * NOTE_POINTS / 72
    foot = note_height + (0.08 + legend_lines * 1.55 * LABEL_POINTS / 72) * bool(labels)
    body = forest_height(chart) if chart.kind == "forest" else sum(_grid(chart, width)[1])
    height = body + 0.25 + foot

    figure = Figure((width, height))
    figure.set_layout_engine("constrained", rect=(0, foot / height, 1, 1 - foot / height))
    (draw_forest if chart.kind == "forest" else _draw_panels)(figure, chart, looks)
    if labels:
        figure.legend(
            [Line2D([], [], **looks[name], **MARKS) for name in shown],
            labels,
            loc="lower center",
            bbox_to_anchor=(0.5, note_height / height),
            borderaxespad=0,
            ncols=across,
            frameon=False,
            fontsize=LABEL_POINTS,
        )
    figure.text(0.01, 0.04 / height, "\n".join(note), fontsize=NOTE_POINTS, va="bottom")
    return figure


def _grid(chart: Chart, width: float) -> tuple[int, list[float]]:
    """The number of columns of panels, and each row's height."""
    if chart.kind == "intervals":
        return 1, list(0.45 + 0.22 * chart.points.groupby("panel", sort=False).size())
    sizes = chart.points["panel"].value_counts()
    side_by_side = sizes.max() if chart.kind == "categories" else 0
    count, least = len(sizes), max(LEAST_PANEL_WIDTH, LEAST_POINT_WIDTH * side_by_side)
    columns = min(count, max(int(width / least), 1))
    columns = 2 if count == 4 and columns == 3 else columns
    rows = math.ceil(count / columns)
    return columns, [1.45 if rows > 2 else 1.85] * rows


def _draw_panels(figure: Figure, chart: Chart, looks: Looks) -> None:
    names, width = list(chart.points["panel"].unique()), figure.get_figwidth()
    (columns, heights), listed = _grid(chart, width), chart.kind == "intervals"
    grid = figure.subplots(
        len(heights), columns, squeeze=False, height_ratios=heights, sharex=listed
    )
    for place, axes in enumerate(grid.flat):
        if place >= len(names):
            axes.remove()
            continue
        runs, points = (each[each["panel"] == names[place]] for each in (chart.runs, chart.points))
        PANELS[chart.kind](Panel(axes, runs, points, looks, chart.reference))
        title = textwrap.fill(names[place], _characters(width / columns - 0.25, LABEL_POINTS))
        axes.set_title(title, fontsize=LABEL_POINTS)
        axes.tick_params(labelsize=LABEL_POINTS - 1)
        if place % columns == 0:
            axes.set_ylabel(chart.y_label, fontsize=LABEL_POINTS)
        if place + columns >= len(names):
            label = textwrap.fill(chart.x_label, _characters(width - 0.2, LABEL_POINTS) // 2)
            axes.set_xlabel(label, fontsize=LABEL_POINTS)


def _characters(inches: float, points: float) -> int:
    return max(int(72 * inches / (CHARACTER_WIDTH * points)), 8)
