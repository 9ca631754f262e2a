"""The numbers behind a run's own figures, from its folder or from an export that kept them."""

import io
from pathlib import Path

import pandas as pd

from experiments.reports.results.exports import Record
from experiments.runs.folder import RunFolder

# A record holds these in any case, as lines.
SUMMARISED = "calibration", "rounds"


def tables_of(record: Record) -> dict[str, str]:
    """As CSV text, by the figure's name."""
    if "folder" not in record or record["status"] != "finished":
        return record.get("tables", {})
    paths = sorted(RunFolder(Path(record["folder"])).figures.glob("*.csv"))
    return {path.stem: path.read_text("utf-8") for path in paths if path.stem not in SUMMARISED}


def parse(table: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(table))
