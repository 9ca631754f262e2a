"""The charts that pool tasks, or set several metrics side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from experiments.reports.figures.chart import Chart
from experiments.reports.results.estimates import (
    MISSING,
    Comparison,
    by_task,
    estimates,
    method_note,
    pooled,
    rivals,
)
from experiments.reports.results.intervals import probability_of_improvement
from experiments.reports.results.measures import RETURN, measure
from experiments.reports.results.names import listed
from experiments.reports.results.table import Results
from experiments.reports.tables import MOST_COLUMNS, in_order, main_metrics, side_by_side, tabulate

FEWEST_SETTINGS = 3
MOST_METRICS = 5
OTHER_DATA = "Other demonstrations also change the held-out steps, and the return that scores 1."


def overview(results: Results) -> Iterator[Chart]:
    """Chart each method's main metrics over all the tasks of `results`, if there are several."""
    if results.rows["env"].nunique() > 1:
        metrics = [name for name in main_metrics(results) if measure(name).comparable]
        comparisons = [each for name in metrics[:MOST_METRICS] for each in pooled(results, name)]
        yield from _forest(results, "overview", "The methods over all tasks", comparisons)


def sensitivity(results: Results) -> Iterator[Chart]:
    """Chart the main metrics under each setting, if `results` are one method's on one task."""
    rows = results.rows
    alike = rows[["env", "method", "size"]].nunique().max() == 1
    if alike and len(rows[["series", "task"]].drop_duplicates()) >= FEWEST_SETTINGS:
        without_controls = replace(results, controls=results.controls[:0])
        metrics = [name for name in main_metrics(results) if name != "reward_coverage"]
        comparisons = [
            c for name in metrics[:MOST_METRICS] for c in by_task(without_controls, name)
        ]
        yield from _forest(results, "sensitivity", "Sensitivity to settings", comparisons)


def iqm(results: Results) -> Iterator[Chart]:
    """Chart each method's normalised return over all the tasks of `results`."""
    comparisons = pooled(results, "normalized_return")
    yield from _forest(results, "iqm", "Normalised return over all tasks", comparisons)


def improvement(results: Results) -> Iterator[Chart]:
    """Chart the chance that the reference method of `results` gets a higher return than another."""
    comparisons, rows = pooled(results, "normalized_return"), []
    for each, name in rivals(comparisons, results.reference):
        ours, theirs = each.scores(results.reference), each.scores(name)
        chance = probability_of_improvement(ours, theirs) if ours and theirs else MISSING
        rows.append(each.point(name, chance) | {"bootstrap": True})
    if rows:
        label = f"Chance that {results.reference} has the higher return"
        points, runs = (
            table.assign(group=table["where"], panel=label, x="")
            for table in (pd.DataFrame(rows), _runs(comparisons))
        )
        caption = (
            f"Each value is the chance that a run of {results.reference} gets a higher return than "
            "a run of the named method, on a random task. Its 95% interval is from a bootstrap of "
            f"each task's seeds, which is too narrow when they are few. {results.seed_note(runs)}"
        )
        table = tabulate(points, "group", "panel")
        title = "Probability of improvement"
        yield Chart(
            "improvement",
            title,
            caption,
            "forest",
            points,
            runs,
            table,
            caption,
            marks={label: 0.5},
        )


def cost(results: Results) -> Iterator[Chart]:
    """Chart each method's return against the time that it took to fit, in `results`."""
    metric = results.first_of(RETURN)
    comparisons, times = pooled(results, metric), pooled(results, "fit_seconds")
    scores, seconds = estimates(comparisons), estimates(times)
    points = scores.merge(
        seconds[["where", "series", "estimate"]].rename(columns={"estimate": "x"})
    )
    if len(points):
        shown, runs = measure(metric), _runs(comparisons)
        both = pd.concat([scores, seconds[seconds["where"].isin(scores["where"])]])
        yield Chart(
            "cost",
            "Return against the time to fit",
            _caption(results, comparisons),
            "cost",
            points.assign(group=points["where"], panel=""),
            runs.assign(
                group=runs["where"], panel="", x=[m.get("fit_seconds") for m in runs["metrics"]]
            ),
            tabulate(both, "where", "metric"),
            _caption(results, comparisons),
            "Seconds to fit",
            shown.title,
            {} if shown.mark is None else {"": shown.mark},
            shown.comparable,
        )


def _forest(
    results: Results, name: str, title: str, comparisons: Sequence[Comparison]
) -> Iterator[Chart]:
    if not comparisons:
        return
    metrics = list(dict.fromkeys(each.metric for each in comparisons))
    points, runs = (
        rows.assign(group=rows["where"], panel=[measure(m).title for m in rows["metric"]], x="")
        for rows in (in_order(estimates(comparisons), results), _runs(comparisons))
    )
    marks = {each.title: each.mark for each in map(measure, metrics) if each.mark is not None}
    table = side_by_side(points, "group", metrics)
    caption = _caption(results, comparisons)
    yield Chart(name, title, caption, "forest", points, runs, table, caption, marks=marks)


def _runs(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    return pd.concat(each.rows.assign(metric=each.metric, where=each.where) for each in comparisons)


def _caption(results: Results, comparisons: Sequence[Comparison]) -> str:
    runs = _runs(comparisons)
    tasks = list(runs["task"].unique())
    parts = [
        *dict.fromkeys(measure(each.metric).meaning for each in comparisons),
        method_note(comparisons),
        f"The tasks are {listed(tasks)}." if 1 < len(tasks) <= MOST_COLUMNS else "",
        OTHER_DATA * bool(runs["label"].str.contains(" demos.", regex=False).any()),
        results.seed_note(results.rows),
    ]
    return " ".join(filter(None, parts))
