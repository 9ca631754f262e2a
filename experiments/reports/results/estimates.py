"""Each method's score and its difference from another's, task by task or pooled over tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from experiments.reports.results.intervals import (
    FEWEST_FOR_INTERVAL,
    Estimate,
    Scores,
    interquartile_difference,
    interquartile_mean,
    mean_interval,
)
from experiments.reports.results.measures import measure
from experiments.reports.results.names import counted, listed
from experiments.reports.results.table import Results, where

MOST_TASKS_NAMED = 2
MISSING = Estimate(np.nan, np.nan, np.nan)
COLUMNS = "metric", "where", "size", "series", *Estimate._fields, "seeds", "runs", "bootstrap"


@dataclass(frozen=True, eq=False)
class Comparison:
    """One metric for the series that ran on all of the same tasks, from the same amount of data.

    Attributes:
        metric: The metric's name.
        tasks: A name for the tasks, such as "Hopper" or "5 tasks".
        rows: The runs, as `Results.metric` gives them.
    """

    metric: str
    tasks: str
    rows: pd.DataFrame

    @property
    def size(self) -> str:
        return self.rows["size"].iloc[0]

    @property
    def where(self) -> str:
        return where(self.tasks, self.size)

    @property
    def series(self) -> list[str]:
        return list(self.rows["series"].unique())

    @cached_property
    def bootstrapped(self) -> bool:
        """Whether there are several tasks, and enough seeds on each to resample."""
        most_seeds = self.rows.groupby(["task", "series"]).size().groupby("task").max()
        enough = len(most_seeds) > 1 and most_seeds.min() >= FEWEST_FOR_INTERVAL
        return bool(enough and measure(self.metric).trimmed)

    def scores(self, series: str) -> list[Scores] | None:
        """Return the values of `series` on each task, or None if it has none on one of them."""
        own = self.rows[self.rows["series"] == series].dropna(subset="value")
        by_task = [values.to_numpy() for _, values in own.groupby("task")["value"]]
        return by_task if len(by_task) == self.rows["task"].nunique() else None

    def estimate(self, series: str) -> Estimate:
        """Return the score of `series`.

        On one task it is the mean over seeds. On several it is the interquartile mean, or, where
        they have too few seeds to resample, the mean over tasks.
        """
        if (scores := self.scores(series)) is None:
            return MISSING
        return interquartile_mean(scores) if self.bootstrapped else self._mean(self._values(series))

    def difference(self, first: str, second: str) -> Estimate:
        """Return the score of `first` minus that of `second`. Means are paired by seed."""
        ours, theirs = self.scores(first), self.scores(second)
        if ours is None or theirs is None:
            return MISSING
        if self.bootstrapped:
            return interquartile_difference(ours, theirs)
        return self._mean(self._values(first) - self._values(second))

    def point(self, series: str, estimate: Estimate) -> dict[str, Any]:
        """Return an `estimate` for `series` as a row, with how many of its runs gave a value."""
        values = self._values(series)
        about = self.metric, self.where, self.size, series
        counts = values.count(), len(values), self.bootstrapped
        return dict(zip(COLUMNS, (*about, *estimate, *counts), strict=True)) | {"task": self.tasks}

    def _values(self, series: str) -> pd.Series:
        return self.rows[self.rows["series"] == series].set_index(["task", "seed"])["value"]

    def _mean(self, values: pd.Series) -> Estimate:
        several = self.rows["task"].nunique() > 1
        return mean_interval(values.groupby("task").mean() if several else values)


def by_task(results: Results, metric: str) -> list[Comparison]:
    """Compare the series of `results` in `metric` on each task and amount of data."""
    cases = results.metric(metric).groupby(["size", "task"], sort=False)
    return [Comparison(metric, task, rows) for (_, task), rows in cases]


def pooled(results: Results, metric: str) -> list[Comparison]:
    """Compare the series of `results` in `metric` over tasks, for each amount of data.

    A series that ran on only some of the tasks gets a further comparison on those, so that no
    score is ever set beside one from other tasks. A task on which every run failed is left out.
    """
    rows, found = results.metric(metric), []
    rows = rows[rows.groupby("task")["value"].transform("count") > 0]
    for _, alike in rows.groupby(["suite", "size"], sort=False):
        tasks_of = alike.groupby("series", sort=False)["task"].agg(frozenset)
        sets = sorted(tasks_of[alike.loc[~alike["control"], "series"]].unique(), key=len)[::-1]
        for tasks in sets:
            covering = [series for series, own in tasks_of.items() if own >= tasks]
            shared = alike[alike["task"].isin(tasks) & alike["series"].isin(covering)]
            if len(tasks) == 1 or measure(metric).comparable:
                ambiguous = sum(len(other) == len(tasks) for other in sets) > 1
                found.append(Comparison(metric, _tasks_name(shared, ambiguous), shared))
    return found


def estimates(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """Tabulate each series' score in each of `comparisons`."""
    points = [each.point(name, each.estimate(name)) for each in comparisons for name in each.series]
    return pd.DataFrame(points, columns=[*COLUMNS, "task"])


def differences(comparisons: Sequence[Comparison], reference: str) -> pd.DataFrame:
    """Tabulate the score of `reference` minus each other series' in each of `comparisons`."""
    points = [
        each.point(name, each.difference(reference, name))
        for each, name in rivals(comparisons, reference)
    ]
    return pd.DataFrame(points, columns=[*COLUMNS, "task"])


def rivals(comparisons: Sequence[Comparison], reference: str) -> Iterator[tuple[Comparison, str]]:
    """Yield each series that meets `reference` in one of `comparisons`, with that comparison."""
    for each in comparisons:
        if reference in each.series:
            yield from ((each, name) for name in each.series if name != reference)


def method_note(comparisons: Sequence[Comparison]) -> str:
    """Say how the scores and intervals of `comparisons` were computed."""
    kinds = {(each.rows["task"].nunique() > 1, each.bootstrapped) for each in comparisons}
    notes = {
        (False, False): "A score on one task is a mean over seeds, with its 95% t interval.",
        (True, True): "A score over tasks is an interquartile mean. "
        "The interval is a 95% bootstrap of each task's seeds, too narrow when they are few.",
        (True, False): f"Where tasks have under {FEWEST_FOR_INTERVAL} seeds, or the score is a yes "
        "or no, it is the mean over tasks, with a 95% t interval over them.",
    }
    return " ".join(note for kind, note in notes.items() if kind in kinds)


def _tasks_name(rows: pd.DataFrame, in_full: bool) -> str:
    tasks = list(rows["task"].unique())
    if in_full or len(tasks) <= MOST_TASKS_NAMED:
        return listed(tasks)
    return counted(len(tasks), rows["noun"].iloc[0])
