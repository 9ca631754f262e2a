"""What an evaluation hands back."""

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
