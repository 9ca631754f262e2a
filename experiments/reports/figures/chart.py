"""A figure before it is drawn: its numbers, and the words around them."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from experiments.reports.results.intervals import mean_interval

POINT = ["panel", "series", "x"]


@dataclass(frozen=True, eq=False)
class Chart:
    """`runs` have a `value` for each seed at each point, and `points` an estimate and interval.

    Both have the columns `panel`, `series` and `x`. `reference` is a value to mark with a line.
    """

    name: str
    title: str
    kind: Literal["categories", "lines", "calibration", "curves", "cost", "intervals", "forest"]
    runs: pd.DataFrame
    points: pd.DataFrame
    x_label: str
    y_label: str
    note: str
    reference: float | None = None


def over_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """Each point's mean and t interval, with how many `seeds` gave a value of how many `runs`."""
    return pd.DataFrame(
        dict(zip(POINT, point, strict=True))
        | mean_interval(values)._asdict()
        | {"seeds": values.count(), "runs": len(values)}
        for point, values in runs.groupby(POINT, sort=False)["value"]
    )
