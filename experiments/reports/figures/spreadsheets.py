"""CSV files in which text stays text."""

from pathlib import Path
from typing import Any

import pandas as pd

FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def write_csv(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    safe = table.map(_as_text).rename(columns=_as_text)
    safe.to_csv(path, index=False, float_format=f"%.{digits}g", encoding="utf-8")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
