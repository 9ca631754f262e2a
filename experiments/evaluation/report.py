"""What an evaluation hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from experiments.evaluation.statistics import Metrics


@dataclass
class Report:
    """`tables` hold what the figures draw."""

    metrics: Metrics
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def add(self, other: "Report") -> None:
        self.metrics |= other.metrics
        self.tables |= other.tables


def format_metrics(metrics: Mapping[str, float | None]) -> str:
    return "\n".join(
        f"  {name:<31} {value:.4g}" for name, value in metrics.items() if value is not None
    )
