"""The charts that compare methods task by task."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from experiments.reports.figures.chart import Chart
from experiments.reports.results.estimates import by_task, estimates, method_note
from experiments.reports.results.intervals import FEWEST_FOR_INTERVAL, mean_interval
from experiments.reports.results.labels import CASE
from experiments.reports.results.measures import LEVEL, measure
from experiments.reports.results.table import Results
from experiments.reports.tables import tabulate

POINT = ["group", "panel", "series", "x"]
MEANS = (
    f"Values are means over seeds, with 95% t intervals if there are {FEWEST_FOR_INTERVAL} or more."
)


def metric_by_task(results: Results, metric: str, name: str) -> Iterator[Chart]:
    """Chart `metric` on each task of `results`, under the file name `name`."""
    comparisons, shown = by_task(results, metric), measure(metric)
    if name == "raw_return":
        normalised = set(results.metric("normalized_return")["task"])
        comparisons = [each for each in comparisons if each.tasks not in normalised]
    if not comparisons:
        return
    runs = _grouped(pd.concat(each.rows for each in comparisons))
    points = estimates(comparisons).merge(runs[["group", *CASE]].drop_duplicates())
    # Where tasks have scales of their own, each gets its own axes.
    points, runs = (
        rows.assign(panel="" if shown.comparable else rows["task"], x=rows["task"])
        for rows in (points, runs)
    )
    seeds = "Small dots are single seeds, and a wide interval may run off the axes."
    yield Chart(
        name,
        f"{shown.title}, by task",
        " ".join(filter(None, [shown.meaning, MEANS, seeds, results.seed_note(runs)])),
        "dots",
        points,
        runs,
        tabulate(points, "group", "task"),
        f"{shown.title}. {method_note(comparisons)} {results.seed_note(runs)}",
        y_label=shown.title,
        marks={} if shown.mark is None else dict.fromkeys(points["panel"], shown.mark),
        shared_scale=shown.comparable,
    )


def metric_by_amount(results: Results, metric: str, name: str) -> Iterator[Chart]:
    """Chart `metric` against the amount of demonstration, for the series that have several."""
    for chart in metric_by_task(results, metric, name):
        points, runs = (
            rows[rows.groupby(["series", "task"])["size"].transform("nunique") > 1]
            for rows in (chart.points, chart.runs)
        )
        if len(points):
            shown = measure(metric)
            caption = [shown.meaning, MEANS, results.seed_note(runs)]
            yield replace(
                chart,
                name=f"{name}_by_amount",
                title=f"{shown.title}, by the amount of demonstration",
                caption=" ".join(filter(None, caption)),
                kind="trends",
                points=points.assign(group="", panel=points["task"], x=points["size"]),
                runs=runs.assign(group="", panel=runs["task"], x=runs["size"]),
                table=None,
                marks={} if shown.mark is None else dict.fromkeys(points["task"], shown.mark),
            )


def calibration(results: Results) -> Iterator[Chart]:
    """Chart the coverage of intervals at each level, for each quantity that `results` have."""
    for quantity, chart in _lines(results, "calibration"):
        at_level = chart.points[chart.points["x"] == LEVEL]
        meaning = "A line below the diagonal is overconfident, and one above it is too cautious."
        yield replace(
            chart,
            title=f"Calibration of the {quantity}",
            caption=f"{meaning} {chart.caption}",
            kind="calibration",
            table=tabulate(at_level, "group", "panel") if len(at_level) else None,
            table_note=f"The share covered by {LEVEL:.0%} intervals. {chart.table_note}",
            x_label="The interval's probability",
            y_label="Share covered",
        )


def rounds(results: Results) -> Iterator[Chart]:
    """Chart each score in `results` after each round of queries."""
    for quantity, chart in _lines(results, "rounds"):
        points, title = chart.points, measure(quantity).title
        last = points[points["x"] == points.groupby(POINT[:3])["x"].transform("max")]
        yield replace(
            chart,
            title=f"{title}, by round",
            table=tabulate(last, "group", "panel"),
            table_note=f"{title} after the last round. {chart.table_note}",
            x_label="Rounds of queries",
            y_label=title,
            shared_scale=False,
        )


def by_steps(results: Results) -> Iterator[Chart]:
    """Chart the return against the simulator steps taken, for the `results` that practised."""
    for quantity, chart in _lines(results, "steps"):
        title = measure(quantity).title
        yield replace(
            chart,
            name="return_by_steps",
            title=f"{title}, by simulator steps",
            caption="The last point of a line is the final policy, and the others are policies on "
            f"the way to it, which play fewer episodes. {chart.table_note}",
            x_label="Simulator steps",
            y_label=title,
        )


def learning_curves(results: Results) -> Iterator[Chart]:
    """Chart the returns during training, or, if no run of `results` has any, the losses."""
    rows = _grouped(results.rows.dropna(subset="curve"))
    returns = (
        rows[[curve["quantity"] == "return" for curve in rows["curve"]]] if len(rows) else rows
    )
    if len(returns):
        rows, quantity = returns, "Return"
    elif len(rows):
        # Different methods' losses are not comparable.
        rows, quantity = rows.assign(group=(rows["series"] + ". " + rows["group"])), "Loss"
    else:
        return
    whose = "A learner that never sees the true reward reports the return under its own. "
    runs = rows.assign(point=[curve["points"] for curve in rows["curve"]]).explode("point")
    runs = runs.assign(panel=runs["task"], x=runs["point"].str[0], value=runs["point"].str[1])
    yield Chart(
        "learning_curves",
        f"{quantity} during training",
        f"Each line is one seed. {whose * (quantity == 'Return')}{_attempts_note(results, rows)}",
        "curves",
        runs[POINT].drop_duplicates(),
        runs,
        x_label="Step",
        y_label=quantity,
        shared_scale=False,
    )


def _lines(results: Results, column: str) -> Iterator[tuple[str, Chart]]:
    for quantity, rows in results.lines(column).groupby("quantity"):
        runs = _grouped(rows).assign(panel=rows["task"])
        points = pd.DataFrame(
            dict(zip(POINT, point, strict=True))
            | mean_interval(values)._asdict()
            | {"seeds": values.count(), "runs": len(values)}
            for point, values in runs.groupby(POINT, sort=False)["value"]
        ).assign(metric="reward_coverage" if column == "calibration" else quantity, bootstrap=False)
        name = re.sub(r"\W+", "_", f"{column} {quantity}".replace("'s", ""))
        note = f"{MEANS} {_attempts_note(results, rows)}"
        yield quantity, Chart(name, "", note, "lines", points, runs, table_note=note)


def _attempts_note(results: Results, rows: pd.DataFrame) -> str:
    """Count the failed runs too, which have no lines."""
    return results.seed_note(results.rows.merge(rows[["series", *CASE]].drop_duplicates()))


def _grouped(rows: pd.DataFrame) -> pd.DataFrame:
    """Group rows by their amount of demonstration, with the worlds apart from other tasks."""
    start = rows["noun"].map({"task": "From ", "world": "Worlds, from "})
    return rows.assign(group=(start + rows["size"]).where(rows["size"] != "", ""))
