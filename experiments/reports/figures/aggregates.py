"""The charts that pool tasks, by stratified bootstrap."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from experiments.reports.figures.chart import Chart
from experiments.reports.results.intervals import interquartile_mean, probability_of_improvement
from experiments.reports.results.table import Results

BOOTSTRAP = "95% intervals by stratified bootstrap, which are too narrow with under about 10 runs."
OURS = "qvirl"

Scores = dict[str, dict[str, np.ndarray]]


def pooled_over_tasks(rows: pd.DataFrame, tasks: set[str]) -> tuple[list[dict], list[str]]:
    """Each series' interquartile mean at each size, and the names of those that lack a task."""
    points, left_out = [], []
    for size, scores in _scores_by_size(rows[rows["task"].isin(tasks)]):
        for series, by_task in scores.items():
            if set(by_task) == tasks:
                point = _point(rows, size, series, by_task) | {"x": series}
                points.append(point | interquartile_mean(list(by_task.values()))._asdict())
            else:
                left_out.append(f"{series} at {size}")
    return points, left_out


def pooling_note(left_out: list[str]) -> str:
    listed = "; ".join(dict.fromkeys(left_out)).removesuffix(".")
    return f"{BOOTSTRAP} Left out, for lack of some tasks: {listed}." if left_out else BOOTSTRAP


def iqm(results: Results) -> Iterator[Chart]:
    rows = results.metric("normalized_return")
    points, left_out = pooled_over_tasks(rows, set(rows["task"]))
    if points:
        title, label = "Interquartile mean over tasks", "Interquartile mean of normalised return"
        note = " ".join([pooling_note(left_out), _tasks(rows), results.seed_note(rows)])
        runs = rows.assign(panel=rows["size"], x=rows["series"])
        yield Chart("iqm", title, "intervals", runs, pd.DataFrame(points), label, "", note)


def improvement(results: Results) -> Iterator[Chart]:
    rows, points = results.metric("normalized_return"), []
    names = list(rows.dropna(subset="value")["series"])
    first = min(names, key=lambda name: (name.split(" ")[0] != OURS, name), default="")
    for size, scores in _scores_by_size(rows):
        ours = scores.pop(first, {})
        for series, theirs in scores.items():
            if shared := {task: theirs[task] for task in theirs if task in ours}:
                estimate = probability_of_improvement([ours[t] for t in shared], [*shared.values()])
                point = _point(rows, size, series, shared) | {"x": f"over {series}"}
                points.append(point | estimate._asdict())
    if points:
        title, label = "Probability of improvement", f"Chance that {first} has the higher return"
        pairs = "Each pair is compared on the tasks that both have."
        note = " ".join([BOOTSTRAP, _tasks(rows), pairs, results.seed_note(rows)])
        runs = rows.assign(panel=rows["size"], x=rows["series"])
        yield Chart(
            "improvement", title, "intervals", runs, pd.DataFrame(points), label, "", note, 0.5
        )


def _scores_by_size(rows: pd.DataFrame) -> Iterator[tuple[str, Scores]]:
    """Each series' scores on each task."""
    ordered = rows.dropna(subset="value").sort_values("rank", kind="stable")
    for size, at_size in ordered.groupby("size", sort=False):
        scores: Scores = {}
        for (series, task), values in at_size.groupby(["series", "task"])["value"]:
            scores.setdefault(series, {})[task] = values.to_numpy()
        yield size, scores


def _point(rows: pd.DataFrame, size: str, series: str, tasks: dict[str, np.ndarray]) -> dict:
    own = rows[(rows["size"] == size) & (rows["series"] == series) & rows["task"].isin(tasks)]
    counts = {"seeds": own["value"].count(), "runs": len(own), "tasks": len(tasks)}
    return {"panel": size, "series": series, **counts}


def _tasks(rows: pd.DataFrame) -> str:
    return f"Over {', '.join(rows['task'].unique())}."
