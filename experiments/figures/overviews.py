"""The charts that set several metrics side by side, with a row for each method or setting."""

from collections.abc import Iterator

import pandas as pd

from experiments.figures.aggregates import BOOTSTRAP, pooled_over_tasks
from experiments.figures.chart import Chart, over_seeds
from experiments.results.table import Results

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
    if results.metric("normalized_return")["task"].nunique() < 2:
        return
    runs, points, notes = [], [], []
    for metric, (title, _) in COLUMNS.items():
        rows = results.metric(metric)
        if metric == "log_likelihood" or rows.empty:
            continue
        if metric == "reward_spearman_segments":
            rows = pd.concat([rows, results.control("clone", rows)])
        pooled, left_out = pooled_over_tasks(rows)
        points += [
            point | {"panel": title, "x": _joined(point["panel"], point["series"])}
            for point in pooled
        ]
        runs.append(rows.assign(panel=title, x=list(map(_joined, rows["size"], rows["series"]))))
        notes += left_out
    if points:
        every = pd.concat(runs)
        rank = every.drop_duplicates("x").set_index("x")["rank"]
        ordered = pd.DataFrame(points).sort_values("x", key=lambda x: x.map(rank), kind="stable")
        tasks = f"Interquartile means over {', '.join(every['task'].unique())}."
        note = " ".join([tasks, BOOTSTRAP, *dict.fromkeys(notes), results.seed_note(results.rows)])
        yield Chart("overview", "Methods over all tasks", "forest", every, ordered, "", "", note)


def sensitivity(results: Results) -> Iterator[Chart]:
    """For one method on one task and amount of demonstration, under several settings."""
    rows = results.rows
    envs = rows["record"].map(lambda record: str(record["env"]))
    if max(envs.nunique(), rows["method"].nunique(), rows["size"].nunique()) > 1:
        return
    parts = [results.metric(name).assign(panel=title) for name, (title, _) in COLUMNS.items()]
    runs = pd.concat(parts)
    changes = (runs["task"].str.removeprefix(envs.iloc[0]) + " " + runs["variant"]).str.strip()
    runs = runs.assign(x=changes, series=runs["method"]).sort_values("x", kind="stable")
    runs = runs.assign(x=runs["x"].replace("", "the usual settings"))
    if runs["x"].nunique() >= FEWEST_SETTINGS:
        subject = f"{rows['method'].iloc[0]} on {_joined(envs.iloc[0], rows['size'].iloc[0])}."
        note = f"{subject} Means with 95% t intervals. {results.seed_note(rows)}"
        yield Chart("sensitivity", "Sensitivity", "forest", runs, over_seeds(runs), "", "", note)


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
