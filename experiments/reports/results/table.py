"""Runs as one table, with a row for each method in each run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from experiments.reports.results.exports import Record
from experiments.reports.results.labels import CASE, label_runs
from experiments.reports.results.notes import seed_note

# In a run of several methods, what they share is recorded under this name.
NOT_A_METHOD = "model"


@dataclass(frozen=True)
class Results:
    """A `series` is a method with its variant. Within a series, task and size only seeds differ."""

    records: Sequence[Record]
    rows: pd.DataFrame
    usual_settings: list[str]

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        labels, usual = label_runs(records)
        jobs = labels.assign(job=[str(record["method"]) for record in records])
        rows = []
        for _, alike in jobs.groupby(["job", "variant", *CASE]):
            names = (name for i in alike.index for name in records[i]["metrics"])
            methods = {name.partition("/")[0] for name in names if "/" in name} - {NOT_A_METHOD}
            for i, label in alike.iterrows():
                rows += [_row(records[i], label, name) for name in sorted(methods) or [None]]
        table = pd.DataFrame(rows).sort_values(["task", "rank", "series"], kind="stable")
        return cls(records, table.reset_index(drop=True), usual)

    @property
    def metric_names(self) -> set[str]:
        return {name for metrics in self.rows["metrics"] for name in metrics}

    def metric(self, name: str) -> pd.DataFrame:
        """Rows with a `value`, and beside them the failed runs of the same series, with none."""
        rows = self.rows.assign(value=[metrics.get(name) for metrics in self.rows["metrics"]])
        rows = rows.astype({"value": float})
        measured = rows.groupby(["series", "task"])["value"].transform("count") > 0
        lost = ~rows.groupby(["series", "task"])["finished"].transform("any")
        comparable = rows.groupby("task")["value"].transform("count") > 0
        return rows[measured | (lost & comparable)]

    def control(self, control: str, learned: pd.DataFrame) -> pd.DataFrame:
        """A control's agreement with the true reward, once a seed, on the tasks of `learned`."""
        rows, name = self.metric(f"{control}_spearman_segments"), f"{control} (control)"
        rows = rows[rows["task"].isin(learned["task"])].dropna(subset="value")
        # These settings are of one method's fit, and no control depends on them.
        setting = rows["setting"].str.replace(r"\s*\b(apprentice|auxiliary)\.\S+", "", regex=True)
        version = rows["variant"].str.extract(r"(inputs=\w+)$", expand=False).fillna("")
        words = (f"{name} " + setting + " " + version).str.split()
        rows = rows.assign(method=name, series=words.str.join(" "))
        return rows.drop_duplicates(["series", *CASE, "seed"])

    def lines(self, column: str) -> pd.DataFrame:
        """A row for each point of each run's lines, with its `quantity`, `x` and `value`."""
        points = [
            row | {"quantity": quantity, "x": float(x), "value": value}
            for row in self.rows.to_dict("records")
            for quantity, line in row[column].items()
            for x, value in line.items()
        ]
        return pd.DataFrame(points, columns=[*self.rows, "quantity", "x", "value"])

    def seed_note(self, rows: pd.DataFrame) -> str:
        """Which seeds these rows have, which of them failed, and what they have in common."""
        return seed_note(rows, self.usual_settings)


def _row(record: Record, label: pd.Series, method: str | None) -> dict[str, Any]:
    def own(values: dict[str, Any]) -> dict[str, Any]:
        prefix = f"{method}/" if method else ""
        return {
            name.removeprefix(prefix): value
            for name, value in values.items()
            if name.startswith(prefix) and value is not None
        }

    metrics, name = own(record["metrics"]), method or label["job"]
    finished = record["status"] == "finished" and metrics.get("finished") != 0
    return {
        **label,
        "method": name,
        "series": f"{name} {label['variant']}".strip(),
        "env": str(record["env"]),
        "seed": record["seed"],
        "finished": finished,
        "error": None if finished else record.get("error", "it diverged, or did not mix"),
        "metrics": metrics if finished else {},
        "calibration": own(record.get("calibration", {})),
        "rounds": own(record.get("rounds", {})),
        "curve": None if method else record.get("curve"),
        "code": record["provenance"]["code_hash"],
        "record": record,
    }
