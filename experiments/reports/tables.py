"""Estimates as tables of text, for the terminal, Markdown, LaTeX, HTML and spreadsheets."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.reports.results.measures import MAIN_COLUMNS, first_known, measure
from experiments.reports.results.table import Results
from experiments.runs.spreadsheets import escaped

PLUS_MINUS = "\N{PLUS-MINUS SIGN}"
MOST_COLUMNS = 6


def main_metrics(results: Results) -> list[str]:
    """Choose the metrics that a table of `results` shows unless it is told otherwise."""
    known = results.metric_names
    return [name for choices in MAIN_COLUMNS if (name := first_known(choices, known))]


def cell(point: Any, plus_minus: str = PLUS_MINUS) -> str:
    """Write a `point`, which is a row of `estimates`, with its interval and its failed runs."""
    text = measure(point.metric).text
    if math.isnan(point.estimate):
        return "failed" if point.seeds < point.runs else "no shared seed"
    parts = [text(point.estimate)]
    if not math.isnan(point.low):
        reach = f"{plus_minus} {text(point.high - point.estimate)}"
        parts.append(f"[{text(point.low)}, {text(point.high)}]" if point.bootstrap else reach)
    if point.seeds < point.runs:
        parts.append(f"({point.seeds} of {point.runs})")
    return " ".join(parts)


def tabulate(points: pd.DataFrame, groups: str, columns: str) -> pd.DataFrame:
    """Arrange `points` with a row for each series, indexed by its group and its name.

    Args:
        points: Rows of `estimates`. If they have a `cell`, that is the text shown.
        groups: The column of `points` by which rows are grouped.
        columns: The column of `points` whose values head the table's columns.
    """
    if "cell" not in points:
        points = points.assign(cell=[cell(point) for point in points.itertuples()])
    if columns == "metric":
        points = points.assign(metric=[measure(name).title for name in points["metric"]])
    rows = pd.MultiIndex.from_frame(points[[groups, "series"]].drop_duplicates())
    wide = points.pivot(index=[groups, "series"], columns=columns, values="cell")
    return wide.reindex(index=rows, columns=points[columns].unique()).fillna("")


def in_order(points: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Sort `points` from several metrics as `results` list sizes and series, keeping groups."""
    rows = pd.concat([results.rows, results.controls])
    by_method = rows.sort_values(["control", "place"], kind="stable")["series"].unique()
    orders = {
        "size": rows.sort_values("rank")["size"].unique(),
        "where": points["where"].unique(),
        "series": by_method,
    }
    places = {key: {name: i for i, name in enumerate(names)} for key, names in orders.items()}
    ordered = points.sort_values(list(orders), key=lambda column: column.map(places[column.name]))
    return ordered.reset_index(drop=True)


def side_by_side(points: pd.DataFrame, groups: str, metrics: Sequence[str]) -> pd.DataFrame:
    """Tabulate `points` as `tabulate` does, with a column for each of `metrics` in turn."""
    table = tabulate(points, groups, "metric")
    return table[[title for name in metrics if (title := measure(name).title) in table]]


def narrowed(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Split a `table` that is too wide for a page by its groups, and turn the wide ones."""
    if table.shape[1] <= MOST_COLUMNS:
        return [table]
    parts = []
    for group, rows in table.groupby(level=0, sort=False):
        filled = rows.loc[:, (rows != "").any()]
        if filled.shape[1] > max(MOST_COLUMNS, len(filled)):
            filled = pd.concat({group: filled.droplevel(0).T})
        parts.append(filled)
    return parts


def markdown(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Join `headers` and `rows` of cells, which are Markdown already, as a table."""
    head, *body = (f"| {' | '.join(cells)} |" for cells in (headers, *rows))
    return "\n".join([head, "|---" * len(headers) + "|", *body])


def escape_markdown(text: str) -> str:
    """Make `text` stay text in a cell of a Markdown table."""
    return re.sub(r"([\\`*_<>\[\]|&~$])", r"\\\1", " ".join(text.split()))


def write_csv(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    """Write `table` to `path`, with numbers of so many `digits`, and with text that stays text."""
    safe = table.map(escaped).rename(columns=escaped)
    safe.to_csv(path, index=False, float_format=f"%.{digits}g", encoding="utf-8")
