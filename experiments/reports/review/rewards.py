"""What the runs inferred: the terms of their rewards, and their own figures."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from experiments.reports.figures.run_figures import FIGURES, save_figure
from experiments.reports.results.exports import Record
from experiments.reports.results.records import parse, tables_of
from experiments.reports.results.table import Results, where
from experiments.runs.folder import RunFolder
from experiments.tasks.rewards.terms import ALIVE

# Figures make the page large, so only so many tasks get theirs.
MOST_TASKS_PICTURED = 6
NOT_OF_THE_REWARD = "uncertainty", "fork_q", "fork_rollouts"
SIGNS = {True: " (rewarded)", False: " (penalised)"}


class Example(NamedTuple):
    """One run's inferred reward: its table of terms, if it has one, and PNGs by their names."""

    title: str
    terms: pd.DataFrame | None
    pictures: dict[str, bytes]


def leading_terms(results: Results) -> pd.DataFrame:
    """Tabulate the reference method's commonest leading term on each task of `results`.

    The bonus for staying alive is passed over, since it says nothing about the task.
    """
    rows = _of_reference(results)
    found = []
    for case, runs in rows.groupby(["task", "size"], sort=False):
        tables = [run["terms"] for run in runs["record"] if run.get("terms")]
        if not tables:
            continue
        firsts = pd.DataFrame(
            next((t for t in terms if t["term"] != ALIVE), terms[0]) for terms in tables
        )
        leaders = (firsts["term"] + firsts["mean"].gt(0).map(SIGNS)).value_counts()
        row = {"Task": where(*case), "Leading term": leaders.index[0]}
        row["Seeds"] = f"{leaders.iloc[0]} of {len(tables)}"
        known = [term for term in tables[0] if term.get("true") and term["term"] != ALIVE]
        true = [term["term"] + SIGNS[term["true"] > 0] for term in known]
        found.append(row | ({"True terms": ", ".join(true)} if true else {}))
    return pd.DataFrame(found).fillna("")


def examples(results: Results) -> list[Example]:
    """Show the reference method's first seed on each task of `results`, from the most data."""
    rows = _of_reference(results)
    largest = rows[rows["rank"] == rows.groupby("task")["rank"].transform("max")]
    found: list[Example] = []
    for row in largest.drop_duplicates("task").itertuples():
        terms = _terms_table(row.record["terms"]) if row.record.get("terms") else None
        pictured = sum(bool(each.pictures) for each in found)
        pictures = _pictures(row.record) if pictured < MOST_TASKS_PICTURED else {}
        if terms is not None or pictures:
            found.append(Example(f"{where(row.task, row.size)}, seed {row.seed}", terms, pictures))
    return found


def _of_reference(results: Results) -> pd.DataFrame:
    rows = results.rows
    return rows[(rows["series"] == results.reference) & rows["finished"]]


def _terms_table(terms: list[dict[str, Any]]) -> pd.DataFrame:
    table, text = pd.DataFrame(terms), "{:z.3g}".format
    shown = {
        "Term": table["term"],
        "Weight": table["mean"].map(text),
        "90% interval": table["low"].map(text) + " to " + table["high"].map(text),
    }
    if "true" in table:
        shown["True weight"] = table["true"].map(text, na_action="ignore").fillna("")
    return pd.DataFrame(shown)


def _pictures(record: Record) -> dict[str, bytes]:
    """Read a run folder's figures, or draw those whose tables an export kept."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(Path(record["folder"])).figures if "folder" in record else Path(scratch)
        for name, table in ({} if "folder" in record else tables_of(record)).items():
            if name in FIGURES and name not in NOT_OF_THE_REWARD:
                save_figure(parse(table), folder / name)
        paths = sorted(folder.glob("*.png"), key=lambda path: (path.stem != "terms", path.stem))
        return {
            path.stem: path.read_bytes() for path in paths if path.stem not in NOT_OF_THE_REWARD
        }
