"""The review as one HTML file, which loads nothing from anywhere."""

import base64
import shlex
from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd

from experiments.reports.figures.catalogue import all_charts
from experiments.reports.figures.drawing import looks_of, render
from experiments.reports.figures.tables import cells_of
from experiments.reports.results.exports import Record
from experiments.reports.results.table import Results
from experiments.reports.review.findings import findings
from experiments.reports.review.video import Video

FIGURE_WIDTH = 6.4
DIAGNOSTICS = {
    "r_hat": ("Worst R-hat", "{:.3f}"),
    "min_ess": ("Least ESS", "{:.0f}"),
    "divergences": ("Divergences", "{:.0f}"),
    "draws": ("Draws", "{:.0f}"),
    "leapfrog_steps": ("Leapfrog steps", "{:.0f}"),
}


def page(results: Results, sources: Sequence[Path], videos: Sequence[Video]) -> str:
    charts = all_charts(results)
    looks, paths = looks_of(results, charts), [str(source) for source in sources]
    figures = [
        {
            "chart": chart,
            "svg": render(chart, looks, FIGURE_WIDTH, "svg")[0],
            "cells": None if (cells := cells_of(chart)) is None else cells.reset_index(),
            "command": shlex.join(["qvirl", "figures", *paths, "--only", chart.name]),
        }
        for chart in charts
    ]
    rows = results.rows
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return templates.get_template("page.html").render(
        sources=paths,
        seeds=results.seed_note(rows),
        findings=findings(results),
        figures=figures,
        videos=videos,
        samplers=_samplers(rows),
        failures=_about(rows).assign(Cause=rows["error"])[~rows["finished"]],
        provenance=_provenance(results.records),
        commands=sorted({run["provenance"].get("command", "") for run in results.records} - {""}),
    )


def _about(rows: pd.DataFrame) -> pd.DataFrame:
    names = {"task": "Task", "size": "Demonstrations", "series": "Method", "seed": "Seed"}
    return rows[list(names)].rename(columns=names)


def _samplers(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[["r_hat" in metrics for metrics in rows["metrics"]]]
    columns = {
        title: [form.format(each[name]) if name in each else "" for each in rows["metrics"]]
        for name, (title, form) in DIAGNOSTICS.items()
    }
    return _about(rows).assign(**columns)


def _provenance(records: Sequence[Record]) -> pd.DataFrame:
    """One row for each state of the code and machine."""
    table = pd.DataFrame(
        {
            "Commit": (origin["git_commit"] or "unknown")[:12]
            + ", changed" * bool(origin["git_dirty"]),
            "Source hash": origin["code_hash"][:12],
            "Device": f"{origin['device']}, {origin['platform']}",
            "Versions": ", ".join(f"{name} {value}" for name, value in origin["versions"].items()),
            "started": origin["started"],
        }
        for origin in (record["provenance"] for record in records)
    )
    alike = table.groupby(list(table.columns[:-1]), as_index=False)["started"]
    return alike.agg(**{"Runs": "count", "First started": "min"})
