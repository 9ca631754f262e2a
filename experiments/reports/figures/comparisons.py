"""The charts that compare methods task by task."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from experiments.reports.figures.chart import POINT, Chart, over_seeds
from experiments.reports.results.labels import CASE
from experiments.reports.results.table import Results

DOTS = ", and a dot for each seed"
MEANS = f"Means with 95% t intervals{DOTS}."


def by_size(
    results: Results,
    name: str,
    title: str,
    rows: pd.DataFrame,
    y_label: str,
    note: str = "",
    reference: float | None = None,
) -> Iterator[Chart]:
    if len(rows):
        runs = rows.assign(panel=rows["task"], x=rows["size"])
        note = " ".join(filter(None, [MEANS, note, results.seed_note(rows)]))
        x_label = "Demonstrations" if rows["size"].any() else ""
        yield Chart(
            name, title, "categories", runs, over_seeds(runs), x_label, y_label, note, reference
        )


def any_metric(results: Results, metric: str) -> Iterator[Chart]:
    label = metric.replace("_", " ").capitalize()
    yield from by_size(results, metric, label, results.metric(metric), label)


def returns(results: Results) -> Iterator[Chart]:
    normalised, raw = results.metric("normalized_return"), results.metric("return")
    note = "Random actions score 0 and the demonstrator 1."
    title = "The final policy's return"
    yield from by_size(results, "return", title, normalised, "Normalised return", note, 1.0)
    others = raw[~raw["task"].isin(normalised["task"])]
    yield from by_size(results, "raw_return", title, others, "Return")


def likelihoods(results: Results) -> Iterator[Chart]:
    title, rows = "Held-out likelihood of the expert's actions", results.metric("log_likelihood")
    yield from by_size(results, "likelihood", title, rows, "Log likelihood a step")


def reward_agreement(results: Results) -> Iterator[Chart]:
    learned = results.metric("reward_spearman_segments")
    parts = [learned, *(results.control(name, learned) for name in ("clone", "constant"))]
    yield from by_size(
        results,
        "reward_agreement",
        "Agreement of the learned reward with the true one",
        pd.concat(parts).sort_values(["task", "rank"], kind="stable"),
        "Spearman over segments",
        "Ranks ignore scale and offset, but not shaping.",
    )


def calibration(results: Results) -> Iterator[Chart]:
    for quantity, chart in _lines(results, "calibration"):
        yield replace(
            chart,
            title=f"Calibration of the {quantity}",
            kind="calibration",
            x_label="The interval's level",
            y_label="Share covered",
            note=f"Below the diagonal is overconfident. {chart.note}",
        )


def rounds(results: Results) -> Iterator[Chart]:
    for quantity, chart in _lines(results, "rounds"):
        label = quantity.replace("_", " ").capitalize()
        yield replace(chart, title=f"{label} by round", x_label="Rounds of queries", y_label=label)


def _lines(results: Results, column: str) -> Iterator[tuple[str, Chart]]:
    lines = results.lines(column)
    for quantity, rows in lines.groupby("quantity"):
        runs = rows.assign(panel=_cases(rows))
        attempted = results.rows.merge(rows[["series", *CASE]].drop_duplicates())
        name = re.sub(r"\W+", "_", f"{column} {quantity}".replace("'s", ""))
        note = f"Means with 95% t intervals. {results.seed_note(attempted)}"
        yield quantity, Chart(name, "", "lines", runs, over_seeds(runs), "", "", note)


def learning_curves(results: Results) -> Iterator[Chart]:
    """Methods' losses are not comparable, so only returns share a panel."""
    rows = results.rows.dropna(subset="curve")
    if len(rows):
        quantity = rows["curve"].map(lambda curve: curve["quantity"].replace("_", " "))
        whose = (rows["method"] + "'s ").where(quantity != "return", "")
        runs = rows.assign(
            panel=_cases(rows) + ": " + whose + quantity,
            point=rows["curve"].map(lambda curve: curve["points"]),
        ).explode("point")
        runs = runs.assign(x=runs["point"].str[0], value=runs["point"].str[1])
        attempted = results.rows.merge(rows[["series", *CASE]].drop_duplicates())
        note = f"One line a seed. {results.seed_note(attempted)}"
        points = runs[POINT].drop_duplicates()
        yield Chart("learning_curves", "Learning curves", "curves", runs, points, "Step", "", note)


def cost(results: Results) -> Iterator[Chart]:
    for chart in returns(results):
        seconds = (
            chart.runs["metrics"].map(lambda metrics: metrics.get("fit_seconds")).astype(float)
        )
        runs = chart.runs.assign(fit_seconds=seconds)
        means = runs.groupby(POINT, as_index=False)["fit_seconds"].mean()
        yield replace(
            chart,
            name=chart.name.replace("return", "cost"),
            title="Cost against quality",
            kind="cost",
            runs=runs,
            points=chart.points.merge(means),
            x_label="Seconds to fit",
            note=f"{chart.note} Lines join a method's amounts of demonstration.",
        )


def _cases(rows: pd.DataFrame) -> pd.Series:
    return (rows["task"] + ", " + rows["size"]).str.removesuffix(", ")
