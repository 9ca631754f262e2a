"""The runs under a folder, grouped so that only their seeds differ."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from experiments.reports.results.exports import Record
from experiments.reports.results.records import load_records


class Group(NamedTuple):
    """`settings` are the method, the task, and whatever else tells its method's groups apart."""

    settings: dict[str, str]
    results: list[dict[str, Any]]

    @property
    def label(self) -> str:
        return as_label(self.settings)


def as_label(settings: dict[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


def find_groups(runs: Path) -> list[Group]:
    results = load_records([runs])
    settings = pd.DataFrame(map(_conditions, results)).fillna("-")
    groups = []
    for _, group in settings.groupby(list(settings), sort=False):
        # A setting that only some methods have tells runs apart only within such a method.
        peers = settings[settings["method"] == group["method"].iloc[0]]
        shown = ["method", "env.id", *peers.columns[peers.nunique() > 1]]
        values = {name: value for name in shown if (value := group.iloc[0][name]) != "-"}
        groups.append(Group(values, [results[i] for i in group.index]))
    return groups


def _conditions(record: Record) -> dict[str, str]:
    inputs = record["provenance"]["inputs_hash"][:10]
    return {"method": record["method"], **record["settings"], "inputs": inputs}
