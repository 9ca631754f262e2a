"""The review as one HTML file, which loads nothing from anywhere."""

import base64
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from experiments.reports import tables
from experiments.reports.figures.catalogue import all_charts
from experiments.reports.figures.chart import Chart
from experiments.reports.figures.drawing import render
from experiments.reports.results import estimates
from experiments.reports.results.exports import Record
from experiments.reports.results.measures import AGREEMENT, RETURN, measure
from experiments.reports.results.table import Results
from experiments.reports.review import rewards
from experiments.reports.review.key import key
from experiments.reports.review.verdict import verdict
from experiments.reports.review.video import Video

FIGURE_WIDTH = 6.8
# The first of these that the runs can fill is the main figure.
MAIN_FIGURES = "sensitivity", "reward_agreement", "return", "raw_return", "likelihood"
# The main table shows what these do.
REPEATED_FIGURES = "overview", "iqm"
LINES = "calibration", "curves", "lines"
MANY_COMPARISONS = "No interval is corrected for the number of comparisons."
DIFFERENCES = AGREEMENT, RETURN, ["log_likelihood"]
DISTANCES = "reward_mean_error", "reward_sd_ratio", "reward_shift", "reward_width"
DIAGNOSTICS = "r_hat", "min_ess", "divergences", "draws", "leapfrog_steps"


def page(
    results: Results, sources: Sequence[Path], videos: Sequence[Video], options: Sequence[str] = ()
) -> str:
    """Write the review.

    Args:
        results: The runs.
        sources: Where they were read from.
        videos: Experts beside their apprentices.
        options: The command-line options that chose and named the runs.
    """
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    templates.filters["narrowed"] = tables.narrowed
    rows, command = results.rows, ["qvirl", "figures", *map(str, sources), *options]
    figures = {
        chart.name: _figure(chart, results, command)
        for chart in all_charts(results)
        # With one run, a chart of scores is a single dot.
        if chart.name not in REPEATED_FIGURES and (len(rows) > 1 or chart.kind in LINES)
    }
    main = next((figures.pop(name) for name in MAIN_FIGURES if name in figures), None)
    failed = rows.loc[~rows["finished"], "record"].map(id).nunique()
    return templates.get_template("page.html").render(
        title=", ".join(source.resolve().name.removesuffix(".jsonl") for source in sources),
        sources=list(map(str, sources)),
        finished=f"{len(results.records) - failed} of {len(results.records)} runs finished.",
        verdict=verdict(results),
        reference=results.reference,
        **_main_table(results),
        main=main,
        terms=rewards.leading_terms(results),
        examples=rewards.examples(results),
        figures=list(figures.values()),
        videos=videos,
        differences=_differences(results),
        distances=_distances(results),
        samplers=_samplers(rows),
        failures=_about(rows).assign(Cause=rows["error"])[~rows["finished"]],
        series=rows[["series", "label"]].drop_duplicates().set_axis(["Name", "Settings"], axis=1),
        history=results.history_note(),
        provenance=_provenance(results.records),
        commands=sorted({run["provenance"].get("command", "") for run in results.records} - {""}),
    )


def _figure(chart: Chart, results: Results, command: list[str]) -> dict[str, Any]:
    pages = [svg for (svg,) in render(chart, results, FIGURE_WIDTH, "svg")]
    return {"chart": chart, "pages": pages, "command": shlex.join([*command, "--only", chart.name])}


def _main_table(results: Results) -> dict[str, Any]:
    """Pool the main metrics over tasks, and find the cells that hold each comparison's best."""
    metrics = tables.main_metrics(results)
    comparisons = [each for name in metrics for each in estimates.pooled(results, name)]
    if not comparisons:
        comparisons = [each for name in metrics for each in estimates.by_task(results, name)]
    if not comparisons:
        return {"table": None}
    points = tables.in_order(estimates.estimates(comparisons), results)
    best = set()
    for (metric, where), rows in points.dropna(subset="estimate").groupby(["metric", "where"]):
        if len(rows) > 1 and (shown := measure(metric)).best == "high":
            tops = rows["estimate"].map(shown.text) == shown.text(rows["estimate"].max())
            best |= {(where, series, shown.title) for series in rows.loc[tops, "series"]}
    notes = [
        *(measure(name).meaning for name in points["metric"].unique()),
        estimates.method_note(comparisons),
        MANY_COMPARISONS * bool(best),
        results.seed_note(results.rows),
    ]
    table = tables.side_by_side(points, "where", metrics)
    return {"table": table, "best": best, "notes": notes, "key": key(results, points, bool(best))}


def _differences(results: Results) -> dict[str, pd.DataFrame]:
    found = {}
    for metric in map(results.first_of, DIFFERENCES):
        points = estimates.differences(estimates.by_task(results, metric), results.reference)
        if len(points):
            found[measure(metric).title] = tables.tabulate(points, "size", "task")
    return found


def _distances(results: Results) -> pd.DataFrame | None:
    points = estimates.estimates([c for m in DISTANCES for c in estimates.by_task(results, m)])
    if points.empty:
        return None
    return tables.side_by_side(tables.in_order(points, results), "where", DISTANCES)


def _about(rows: pd.DataFrame) -> pd.DataFrame:
    names = {"task": "Task", "size": "Demonstrations", "series": "Method", "seed": "Seed"}
    return rows[list(names)].rename(columns=names)


def _samplers(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[["r_hat" in metrics for metrics in rows["metrics"]]]
    columns = {
        measure(name).title: [
            measure(name).text(each[name]) if name in each else "" for each in rows["metrics"]
        ]
        for name in DIAGNOSTICS
    }
    return _about(rows).assign(**columns)


def _provenance(records: Sequence[Record]) -> pd.DataFrame:
    """Make one row for each state of the code and machine."""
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
