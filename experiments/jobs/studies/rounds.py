"""The report on strategies that each ask for demonstrations, round after round."""

import pandas as pd

from experiments.evaluation.report import Report
from experiments.evaluation.statistics import Metrics, prefixed

STRATEGIES = "random", "information", "regret"


def report_rounds(scores: dict[str, list[Metrics]]) -> Report:
    """Each strategy's last scores, their mean over the queries, and its lead over random ones."""
    tables = {name: pd.DataFrame(rounds, dtype=float) for name, rounds in scores.items()}
    metrics: Metrics = {}
    for name, table in tables.items():
        means = table[1:].mean()
        parts = [table.iloc[-1], means.add_prefix("mean_")]
        if "random" in tables and name != "random":
            parts.append((means - tables["random"][1:].mean()).add_suffix("_lead"))
        metrics |= prefixed(name, pd.concat(parts).dropna().to_dict())
    long = pd.concat(tables, names=["method", "round"]).rename_axis(columns="quantity").stack()
    return Report(metrics, {"rounds": long.rename("value").reset_index()})
