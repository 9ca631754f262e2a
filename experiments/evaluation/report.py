"""What an evaluation hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from experiments.evaluation.statistics import Metrics

UNDEFINED = "it is undefined on these data, which are too few or do not vary"


@dataclass
class Report:
    """`tables` hold what the figures draw, and `reasons` say why a metric was skipped.

    `answer` says in words what was inferred.
    """

    metrics: Metrics
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    answer: str = ""

    @classmethod
    def skipping(cls, reason: str, *names: str) -> "Report":
        return cls(dict.fromkeys(names), reasons=dict.fromkeys(names, reason))

    def skip(self, reason: str, *names: str) -> None:
        self.add(Report.skipping(reason, *names))

    def add(self, other: "Report") -> None:
        self.metrics |= other.metrics
        self.tables |= other.tables
        self.reasons |= other.reasons

    @property
    def not_computed(self) -> dict[str, str]:
        """Every metric that has no value, with the reason."""
        missing = [name for name, value in self.metrics.items() if value is None]
        return {name: self.reasons.get(name, UNDEFINED) for name in missing}


def format_reasons(not_computed: Mapping[str, str]) -> list[str]:
    """One line for each reason."""
    return [
        f"Not computed, because {reason}: "
        + ", ".join(name for name in not_computed if not_computed[name] == reason)
        for reason in dict.fromkeys(not_computed.values())
    ]
