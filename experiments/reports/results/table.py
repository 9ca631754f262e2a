"""Runs as one table, with a row for each method in each run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

import pandas as pd

from experiments.reports.results.exports import Record
from experiments.reports.results.labels import CASE, label_runs
from experiments.reports.results.measures import CONTROLS, first_known
from experiments.reports.results.names import METHODS, counted, display_names, listed, split_label
from experiments.reports.results.records import KEPT_AS_LINES
from qvirl import InputError

# In a run of several methods, what they share is recorded under this name.
NOT_A_METHOD = "model"
# The settings that a control depends on. The others belong to one method's fit.
CONTROL_SETTINGS = "demos.", "evaluation.", "control.", "inputs="
MOST_EXCEPTIONS = 3


@dataclass(frozen=True)
class Results:
    """The runs of a report. Within a series, task and size, only their seeds differ.

    Attributes:
        records: The runs.
        rows: A row for each method in each run. Its `series` is the display name of the method
            and its variant, and its `label` spells that out in settings. `task` and `task_label`
            are alike. `size` is the amount of demonstration.
        controls: Rows of the same form, in which each control stands in for a learned reward.
        reference: The series that the others are compared with.
        usual_settings: The values that variants depart from.
        superseded: How many runs were left out because their job was run again.
    """

    records: Sequence[Record]
    rows: pd.DataFrame
    controls: pd.DataFrame
    reference: str
    usual_settings: list[str]
    superseded: int = 0

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        names: Mapping[str, str] | None = None,
        reference: str | None = None,
        superseded: int = 0,
    ) -> Self:
        """Tabulate `records`, with the user's display `names` and `reference` method."""
        labels, usual = label_runs(records)
        rows = _method_rows(records, labels)
        table = _named(pd.DataFrame([*rows, *_control_rows(rows)]), names or {})
        methods, controls = table[~table["control"]], table[table["control"]]
        return cls(records, methods, controls, _reference(methods, reference), usual, superseded)

    @property
    def metric_names(self) -> set[str]:
        return {name for metrics in self.rows["metrics"] for name in metrics}

    def first_of(self, metrics: Sequence[str]) -> str:
        """Return the first of `metrics` that any run has, or else the last of them."""
        return first_known(metrics, self.metric_names) or metrics[-1]

    def metric(self, name: str) -> pd.DataFrame:
        """Return the rows that measure `name`, as their `value`, with the controls that do.

        Failed runs of the same series stay beside them, with no value.
        """
        rows = pd.concat([self.rows, self.controls]).sort_index()
        rows["value"] = pd.Series([each.get(name) for each in rows["metrics"]], rows.index, float)
        series = rows.groupby(["series", "task"])
        # A control that scores zero on every run, as a constant does, says nothing.
        telling = rows["value"].fillna(0).ne(0).groupby(rows["series"]).transform("any")
        measured = (series["value"].transform("count") > 0) & (telling | ~rows["control"])
        learned = rows["value"].where(~rows["control"]).notna()
        on_task, by_method = (
            learned.groupby(rows[by]).transform("any") for by in ("task", "method")
        )
        task_lost = ~rows.groupby("task")["finished"].transform("any")
        series_lost = ~series["finished"].transform("any")
        return rows[((measured | series_lost) & on_task) | (task_lost & by_method)]

    def lines(self, column: str) -> pd.DataFrame:
        """Return each point of the lines in `column`, with its `quantity`, `x` and `value`."""
        points = [
            row | {"quantity": quantity, "x": float(x), "value": value}
            for row in self.rows.to_dict("records")
            for quantity, line in row[column].items()
            for x, value in line.items()
        ]
        return pd.DataFrame(points, columns=[*self.rows, "quantity", "x", "value"])

    def seed_note(self, rows: pd.DataFrame) -> str:
        """Say which seeds `rows` have, which of them failed, and what settings they share."""
        runs = rows[~rows["control"]].drop_duplicates(["series", *CASE, "seed"])
        cells = runs.groupby(["series", *CASE], sort=False)
        seeds = cells["seed"].agg(describe_seeds)
        usual = seeds.mode().iloc[0]
        others = [
            f"{text} for {_which(list(odd.index), list(seeds.index))}"
            for text, odd in seeds[seeds != usual].groupby(seeds)
        ]
        notes = [", but ".join(filter(None, [f"The runs have {usual}", "; ".join(others)]))]
        failures = [
            f"Of {series} on {where(*case)}, {finished.sum()} of {len(finished)} runs finished"
            for (series, *case), finished in cells["finished"]
            if not finished.all()
        ]
        lost = f"{(~runs['finished']).sum()} of {len(runs)} runs failed"
        notes += failures if len(failures) <= MOST_EXCEPTIONS else [lost]
        customs = runs.loc[runs["custom"] != "", ["env", "custom"]].drop_duplicates()
        notes += [f"{env} has {custom}" for env, custom in customs.to_numpy()]
        return ". ".join(notes) + "."

    def history_note(self) -> str:
        """Say what a reader cannot see in the series' names: versions, reruns and defaults."""
        notes = []
        if (versions := self.rows["code"].nunique()) > 1:
            notes.append(f"The runs come from {versions} versions of the code.")
        if self.superseded:
            earlier = counted(self.superseded, "earlier run")
            notes.append(f"Later runs of the same jobs replace {earlier} (see --all-versions).")
        if self.usual_settings:
            notes.append(f"Unless a name says otherwise, {listed(self.usual_settings)}.")
        return " ".join(notes)


def where(task: str, size: str) -> str:
    """Name a `task` at one `size`, as in "Hopper from 1 trajectory"."""
    return " from ".join(filter(None, [task, size]))


def describe_seeds(seeds: Sequence[Any]) -> str:
    """Name `seeds` briefly, as in "seeds 0 to 3, 5"."""
    whole = sorted({seed for seed in seeds if isinstance(seed, int)})
    spans = [[s for _, s in run] for _, run in groupby(enumerate(whole), lambda x: x[1] - x[0])]
    parts = [f"{s[0]} to {s[-1]}" if len(s) > 2 else ", ".join(map(str, s)) for s in spans]
    parts += sorted({str(seed) for seed in seeds if not isinstance(seed, int)})
    return f"seed{'s' * (len(set(seeds)) > 1)} {', '.join(parts)}"


def _which(cells: list[tuple[str, str, str]], every: list[tuple[str, str, str]]) -> str:
    """Name cells by series, task or size alone wherever all of its cells are meant."""
    names: list[str] = []
    unnamed, others = cells, set(every) - set(cells)
    for parts in [0], [1], [2], [0, 1], [0, 2], [1, 2], [0, 1, 2]:
        name_of = {
            cell: " ".join(("", "on ", "from ")[i] * (i != parts[0]) + cell[i] for i in parts)
            for cell in every
        }
        mixed = {name_of[cell] for cell in others}
        names += [name_of[cell] for cell in unnamed if name_of[cell] not in mixed]
        unnamed = [cell for cell in unnamed if name_of[cell] in mixed]
    names = [name.removesuffix(" from ") for name in dict.fromkeys(names)]
    return listed(names) if len(names) <= 3 * MOST_EXCEPTIONS else f"{len(cells)} of the points"


def _method_rows(records: Sequence[Record], labels: pd.DataFrame) -> list[dict[str, Any]]:
    rows = []
    for _, alike in labels.groupby(["job", "variant", *CASE]):
        names = (name for i in alike.index for name in records[i]["metrics"])
        methods = {name.partition("/")[0] for name in names if "/" in name} - {NOT_A_METHOD}
        for i, label in alike.iterrows():
            rows += [_row(records[i], label, name) for name in sorted(methods) or [None]]
    return rows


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
        "label": f"{name} {label['variant']}".strip(),
        "control": False,
        "env": str(record["env"]),
        "seed": record["seed"],
        "finished": finished,
        "error": None if finished else record.get("error", "it diverged, or did not mix"),
        "metrics": metrics if finished else {},
        **{lines: own(record.get(lines, {})) for lines in KEPT_AS_LINES},
        "curve": None if method else record.get("curve"),
        "code": record["provenance"]["code_hash"],
        "record": record,
    }


def _control_rows(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Every method's run measures the same controls, so each counts once for a seed."""
    found: dict[tuple[Any, ...], dict[str, Any]] = {}
    for row in rows:
        settings = [s for s in split_label(row["label"])[1:] if s.startswith(CONTROL_SETTINGS)]
        for control in CONTROLS:
            method = f"{control}_control"
            label = " ".join([method, *settings])
            metrics = {
                name.replace(control, "reward", 1): value
                for name, value in row["metrics"].items()
                if name.removeprefix("pool_").startswith(f"{control}_")
            }
            if metrics:
                empty = row | {"method": method, "label": label, "control": True, "metrics": {}}
                first = found.setdefault((label, row["task"], row["size"], row["seed"]), empty)
                first["metrics"] = metrics | first["metrics"]
    return list(found.values())


def _named(table: pd.DataFrame, chosen: Mapping[str, str]) -> pd.DataFrame:
    """Add the display names, and put the rows in the order in which reports list them."""
    labels = {*table["label"], *table["task"]}
    known = labels | {part for label in labels for part in split_label(label)}
    if unknown := [label for label in chosen if label not in known]:
        raise InputError(f"--name: these runs have no {unknown[0]}, but {'; '.join(sorted(known))}")
    places = {method: place for place, method in enumerate(METHODS)}
    table = table.assign(
        series=table["label"].map(display_names(table["label"].unique(), chosen)),
        task=table["task"].map(display_names(table["task"].unique(), chosen)),
        task_label=table["task"],
        place=table["method"].map(places).fillna(len(places)),
    )
    order = ["suite", "rank", "control", "place", "label", "task_label"]
    return table.sort_values(order, key=_naturally, kind="stable").reset_index(drop=True)


def _naturally(column: pd.Series) -> pd.Series:
    """Sort the numbers within labels by their size, so that world 2 precedes world 10."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.str.replace(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(12), regex=True)


def _reference(rows: pd.DataFrame, wanted: str | None) -> str:
    ordered = rows.sort_values(["place", "label"])
    for column in "label", "series", "method":
        if len(found := ordered if wanted is None else ordered[ordered[column] == wanted]):
            return found["series"].iloc[0]
    labels = "; ".join(ordered["label"].unique())
    raise InputError(f"--reference: these runs have no {wanted}, but {labels}")
