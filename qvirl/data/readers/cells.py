"""A table's cells as numbers, whichever decimal mark it was saved with."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from qvirl.support.errors import InputError

TRUE = "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "vero", "waar", "pravda"
FALSE = "false", "f", "no", "n", "falsch", "faux", "falso", "onwaar", "nepravda", ""
FLAGS = dict.fromkeys(TRUE, "1") | dict.fromkeys(FALSE, "0")


class CellReader:
    """A column's index holds line numbers. Only one decimal mark may appear in the whole file."""

    def __init__(self, separator: str) -> None:
        self._commas_separate = separator == ","
        self._marks: dict[str, str] = {}

    def numbers(self, cells: pd.Series) -> Float[np.ndarray, " n"]:
        """Blank cells are NaN."""
        if cells.dtype.kind in "iuf":
            self._note(".", cells, np.full(len(cells), cells.dtype.kind == "f"))
            numbers, filled = cells.to_numpy(float), np.ones(len(cells), bool)
        else:
            text = as_text(cells).str.replace("\N{MINUS SIGN}", "-")
            if self._commas_separate:
                # In quotes, 1,234 could be a thousand or so. Any other comma is a decimal mark.
                vague = text.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").to_numpy()
                self._note("vague", cells, vague)
                self._note(",", cells, text.str.contains(",").to_numpy() & ~vague)
            else:
                self._note(",", cells, text.str.contains(",").to_numpy())
            self._note(".", cells, text.str.contains(".", regex=False).to_numpy())
            numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float)
            filled = (text != "").to_numpy()
        if (bad := filled & ~np.isfinite(numbers)).any():
            raise InputError(f"{_describe(cells, bad)}, which is not a finite number")
        return numbers

    def vectors(self, cells: pd.Series) -> Float[np.ndarray, "n size"]:
        """For cells such as `[0.5 2.]` or `[0.5, 2]`. Any others give one column of numbers."""
        if cells.dtype.kind in "iuf" or not (text := as_text(cells)).str.startswith("[").any():
            return self.numbers(cells)[:, None]
        entries = text.str.replace(r"[\[\],]", " ", regex=True).str.split()
        sizes = entries.str.len().to_numpy()
        if (odd := (sizes != sizes.max()) & (sizes > 0)).any():
            raise InputError(f"{_describe(cells, odd)}, but others have {sizes.max()} entries")
        table = pd.DataFrame(entries.tolist(), cells.index, range(max(sizes.max(), 1)))
        # The point inside a vector says nothing about the file's decimal mark.
        inner = CellReader(",")
        return np.column_stack([inner.numbers(table[i].rename(cells.name)) for i in table])

    def flags(self, cells: pd.Series) -> Bool[np.ndarray, " n"]:
        text = as_text(cells).str.lower().replace(FLAGS).str.replace(",", ".")
        numbers = pd.to_numeric(text, errors="coerce").to_numpy(float)
        if (bad := ~np.isin(numbers, (0, 1))).any():
            raise InputError(f"{_describe(cells, bad)}, which is neither true nor false")
        return numbers == 1

    def require_one_decimal_mark(self) -> None:
        comma = self._marks.get(",") or self._marks.get("vague")
        if comma and "." in self._marks:
            raise InputError(
                f"{comma}, but {self._marks['.']}. Use one decimal mark, and nothing between "
                "thousands"
            )
        if comma and "," not in self._marks:
            raise InputError(f"{comma}, whose comma may mark decimals or thousands. Use a point")

    def _note(self, mark: str, cells: pd.Series, marked: np.ndarray) -> None:
        if mark not in self._marks and marked.any():
            self._marks[mark] = _describe(cells, marked)


def as_text(cells: pd.Series) -> pd.Series:
    return cells.astype(object).fillna("").astype(str).str.strip()


def _describe(cells: pd.Series, marked: np.ndarray) -> str:
    row = int(marked.argmax())
    return f"line {cells.index[row]} has {str(cells.iloc[row])!r} under {cells.name!r}"
