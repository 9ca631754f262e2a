"""Tables with one row a step, as spreadsheets and scripts save them."""

import csv
import logging
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from qvirl.data.readers.cells import CellReader, as_text
from qvirl.data.readers.column_names import FLAG_FIELDS, assign_columns, is_header
from qvirl.data.readers.options import Options
from qvirl.data.readers.table_rows import from_table_rows
from qvirl.data.transitions import Transitions
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
MOST_TITLE_LINES = 50
CHUNK = 20_000


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_table(path: Path, options: Options) -> Transitions:
    options.require_room(path.stat().st_size)
    try:
        with path.open(encoding="utf-8-sig") as file:
            header = _find_header(file)
            log.info("Layout: a table separated by %s", SEPARATORS[header.separator])
            columns = _read_columns(file, header)
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"it is not UTF-8 text. Save it as 'CSV UTF-8' ({error})") from error
    return from_table_rows(columns, options.time_limit)


def _find_header(file: TextIO) -> Header:
    first = ""
    for number, line in enumerate(islice(file, MOST_TITLE_LINES), start=1):
        first = first or line.strip()
        for separator in SEPARATORS:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if is_header(names):
                return Header(number, separator, names)
    raise InputError(
        "no line names both observation and action columns, as in episode,obs_0,obs_1,action_0. "
        f"The first is {first[:80]!r}"
    )


def _read_columns(file: TextIO, header: Header) -> dict[str, np.ndarray]:
    """Each field's matrix, and each row's `line` and `part`. Chunks bound the text in memory."""
    fields, reader = assign_columns(header.names), CellReader(header.separator)
    width = len(header.names)
    chunks = pd.read_csv(
        file,
        sep=header.separator,
        names=range(width + 1),  # The last catches what a row has too much of.
        dtype=dict.fromkeys(fields.get("episode", []), str),
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        chunksize=CHUNK,
    )

    def convert(field: str, cells: pd.Series) -> np.ndarray:
        if field == "episode":
            return as_text(cells).to_numpy(object)
        values = reader.flags(cells) if field in FLAG_FIELDS else reader.numbers(cells)
        with np.errstate(over="ignore"):
            return values if field == "step" else values.astype(np.float32)

    parts, seams = [], []
    with chunks:
        for chunk in chunks:
            rows, repeats = _data_rows(chunk, header, fields["observations"][0])
            seams += repeats
            part = {"line": rows.index.to_numpy()}
            for field, columns in fields.items():
                cells = (rows[column].rename(header.names[column]) for column in columns)
                part[field] = np.column_stack([convert(field, each) for each in cells])
            parts.append(part)
    reader.require_one_decimal_mark()
    if not any(len(part["line"]) for part in parts):
        raise InputError("it has no rows below its header")
    whole = {field: np.concatenate([part[field] for part in parts]) for field in parts[0]}
    return whole | {"part": np.searchsorted(seams, whole["line"])}


def _data_rows(chunk: pd.DataFrame, header: Header, first: int) -> tuple[pd.DataFrame, list[int]]:
    """Indexed by line and without blank rows, and the lines that repeat the header."""
    too_long = f"has more cells than the header's {len(header.names)}"
    if not isinstance(chunk.index, pd.RangeIndex):
        raise InputError(f"line {header.line + 1} {too_long}. Does it have decimal commas?")
    chunk = chunk.set_axis(chunk.index + header.line + 1)
    if (extra := as_text(chunk[len(header.names)]) != "").any():
        raise InputError(f"line {extra.idxmax()} {too_long}. Does it have decimal commas?")
    if chunk[first].dtype.kind in "iuf":
        return chunk, []
    leading = as_text(chunk[first])
    blank = chunk[leading == ""].apply(as_text).eq("").all(axis=1)
    repeats = leading.index[leading == header.names[first].strip()]
    return chunk.drop(blank.index[blank].union(repeats)), list(repeats)
