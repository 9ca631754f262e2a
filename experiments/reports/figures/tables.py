"""A chart's estimates as cells of text."""

import math

import pandas as pd

from experiments.reports.figures.chart import Chart

SHOWN_LEVELS = 0.5, 0.9
PLUS_MINUS = "\N{PLUS-MINUS SIGN}"


def cells_of(chart: Chart) -> pd.DataFrame | None:
    """Rows are indexed by panel and series. Curves have no table."""
    if chart.kind == "curves":
        return None
    points = chart.points
    cells = pd.Series([_cell(chart, point) for point in points.itertuples()], points.index)
    rows, columns = points["series"], points["x"].astype(str).replace("", chart.y_label)
    if chart.kind == "intervals":
        rows, columns = points["x"], pd.Series(chart.title, points.index)
    panels = points["panel"]
    if chart.kind == "forest":
        panels, rows, columns = pd.Series(chart.title, points.index), points["x"], panels
    if chart.kind == "calibration":
        columns = points["x"].map("Level {:.0%}".format).where(points["x"].isin(SHOWN_LEVELS))
    if chart.kind == "lines":
        last = points["x"] == points.groupby("panel")["x"].transform("max")
        columns = pd.Series("At the end", points.index).where(last)
    if chart.kind == "cost":
        cells += points["fit_seconds"].map(lambda s: "" if math.isnan(s) else f" in {s:.0f} s")
    table = pd.DataFrame({"panel": panels, "row": rows, "column": columns, "cell": cells})
    table = table.dropna()
    wide = table.pivot(index=["panel", "row"], columns="column", values="cell")
    order = pd.MultiIndex.from_frame(table[["panel", "row"]].drop_duplicates())
    return wide.reindex(index=order, columns=table["column"].unique()).fillna("")


def number(value: float) -> str:
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def _cell(chart: Chart, point: pd.Series) -> str:
    text = "failed" if math.isnan(point.estimate) else number(point.estimate)
    if not math.isnan(point.low):
        reach = f"{PLUS_MINUS} {number(point.high - point.estimate)}"
        # A bootstrap over tasks need not be symmetric.
        ends = f"[{number(point.low)}, {number(point.high)}]"
        text += f" {ends if hasattr(point, 'tasks') else reach}"
    return text + f" ({point.seeds} of {point.runs})" * (point.seeds < point.runs)
