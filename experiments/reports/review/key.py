"""The sentences that define the marks and the words of ours in the review's first table."""

from collections.abc import Iterator

import pandas as pd

from experiments.reports.results.names import listed
from experiments.reports.results.table import Results
from experiments.reports.tables import PLUS_MINUS

# The tasks that are our own, and so unknown to a reader.
TASKS = {
    "lq": "a small linear-quadratic world, whose exact posterior is known",
    "gp": "a small world whose reward is drawn from a Gaussian process",
    "noisy": "a small world with noisy dynamics, whose reward is drawn from a Gaussian process",
    "choice": "a small world with four discrete actions",
    "obstacle": "a point mass that steers to a goal past an obstacle",
    "two_goals": "a walk to a junction, whose exact posterior has two peaks",
}
CONTROLS = {
    "clone_control": "a cloned policy's log density",
    "elapsed_control": "the time since the episode began",
    "constant_control": "a constant",
}


def key(results: Results, points: pd.DataFrame, has_bold: bool) -> Iterator[str]:
    """Define only what the page uses.

    Args:
        results: The runs.
        points: The estimates in the table.
        has_bold: Whether any of them is in bold.
    """
    for env, task in results.rows[["env", "task"]].drop_duplicates("env").to_numpy():
        if env in TASKS and task.startswith(env):
            yield f"The task {env} is {TASKS[env]}."
    shown = results.controls[results.controls["series"].isin(points["series"])]
    if len(shown):
        rewards = listed([CONTROLS[method] for method in shown["method"].unique()])
        yield f"A control is a stand-in reward that a method should beat, namely {rewards}."
    bootstrapped = set(points.dropna(subset="low")["bootstrap"])
    if False in bootstrapped:
        yield f"{PLUS_MINUS} gives a 95% confidence interval."
    if True in bootstrapped:
        yield "Square brackets hold a 95% bootstrap interval."
    if (points["seeds"] < points["runs"]).any():
        yield "A count in round brackets says how many of the runs gave a score."
    if has_bold:
        yield "Bold marks the highest score in a comparison, where higher is better."
    if has_bold and bootstrapped:
        yield "A lead is clear if the interval of the difference excludes zero."
