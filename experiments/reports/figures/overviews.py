"""The charts that set several metrics side by side, with a row for each method or setting."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from experiments.reports.figures.aggregates import pooled_over_tasks, pooling_note
from experiments.reports.figures.chart import Chart, over_seeds
from experiments.reports.results.table import Results

# Each metric's title, and the value to mark.
COLUMNS = {
    "normalized_return": ("Normalised return", 1.0),
    "log_likelihood": ("Held-out log likelihood", None),
    "best_action_coverage": ("Best actions in 90% intervals", 0.9),
    "reward_spearman_segments": ("Reward's Spearman over segments", 0.0),
    "fit_seconds": ("Seconds to fit", None),
}
REFERENCES = {title: value for title, value in COLUMNS.values() if value is not None}
FEWEST_SETTINGS = 3


def overview(results: Results) -> Iterator[Chart]:
    """Likelihoods are left out, since tasks differ in their number of actions."""
    returns = results.metric("normalized_return")
    if returns["env"].nunique() < 2:
        return
    tasks, runs, points, lacking = set(returns["task"]), [], [], []
    for metric, (title, _) in COLUMNS.items():
        rows = results.metric(metric)
        if metric == "log_likelihood" or rows.empty:
            continue
        if metric == "reward_spearman_segments":
            rows = pd.concat([rows, results.control("clone", rows)])
        pooled, left_out = pooled_over_tasks(rows, tasks)
        points += [
            point | {"panel": title, "x": _joined(point["panel"], point["series"])}
            for point in pooled
        ]
        runs.append(rows.assign(panel=title, x=list(map(_joined, rows["size"], rows["series"]))))
        lacking += left_out
    if points:
        every = pd.concat(runs)
        rank = every.drop_duplicates("x").set_index("x")["rank"]
        ordered = pd.DataFrame(points).sort_values("x", key=lambda x: x.map(rank), kind="stable")
        over = f"Interquartile means over {', '.join(sorted(tasks))}."
        note = " ".join([over, pooling_note(lacking), results.seed_note(results.rows)])
        yield Chart("overview", "Methods over all tasks", "forest", every, ordered, "", "", note)


def sensitivity(results: Results) -> Iterator[Chart]:
    """For one method on one task and amount of demonstration, under several settings."""
    rows = results.rows
    if rows[["env", "method", "size"]].nunique().max() > 1:
        return
    env, method, size = rows[["env", "method", "size"]].iloc[0]
    changes = (rows["task"].str.removeprefix(env) + " " + rows["variant"]).str.strip()
    rows = rows.assign(x=changes, series=method).sort_values("x", kind="stable")
    rows = rows.assign(x=rows["x"].replace("", "the usual settings"))
    parts = [
        rows.assign(panel=title, value=[metrics.get(name, np.nan) for metrics in rows["metrics"]])
        for name, (title, _) in COLUMNS.items()
        if name in results.metric_names
    ]
    if parts and rows["x"].nunique() >= FEWEST_SETTINGS:
        runs = pd.concat(parts)
        note = f"For {method} on {_joined(env, size)}: means with 95% t intervals. "
        if changes.str.contains("demos.", regex=False).any():
            note += "Other demos.* settings also change the held-out steps, and what scores 1. "
        note += results.seed_note(results.rows)
        yield Chart("sensitivity", "Sensitivity", "forest", runs, over_seeds(runs), "", "", note)


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
