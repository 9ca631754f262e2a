"""Tables with one row a step, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from qvirl.data.names import entry_names
from qvirl.data.readers.cells import CellReader, as_text
from qvirl.data.readers.column_names import (
    FLAG_FIELDS,
    NAME_THEM,
    assign_columns,
    is_header,
    words_of,
)
from qvirl.data.readers.named_arrays import agreed, without_images
from qvirl.data.readers.recording import Recording, Request, Source
from qvirl.support.errors import InputError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
MOST_TITLE_LINES = 50
CHUNK = 20_000
IMAGE = r"obs\w*_(images?|images_\w+|rgb|pixels)"
LABEL_FIELDS = "episode", "time"

Fields = dict[str, list[str]]


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    fields: Fields


def open_table(path: Path, request: Request) -> Source:
    def read() -> list[Recording]:
        try:
            with path.open(encoding="utf-8-sig") as file:
                return _read_sections(file, request)
        except (UnicodeError, csv.Error) as error:
            raise InputError(f"it is not UTF-8 text. Save it as 'CSV UTF-8' ({error})") from error

    # Text declares no shapes, but a number seldom takes fewer bytes in it than in float32.
    return Source(path.stat().st_size, read)


def table_fields(names: list[str], images: list[str], request: Request) -> Fields:
    """Each field's columns, for a table in any format."""
    names = without_images(names, images, request)
    fields = assign_columns(names, request.columns)
    if "step" in fields:
        fields.pop("time", None)
    request.note_unread(names, fields)
    return fields


def from_columns(fields: Fields, column: Callable[[str], np.ndarray]) -> Recording:
    """`column` gives a matrix for each observation or action, and otherwise one entry a row."""
    arrays, names = {}, {}
    for field, chosen in fields.items():
        columns = {name: column(name) for name in chosen}
        if field in FLAG_FIELDS:
            arrays[field] = agreed(columns)
        elif field.endswith(("observations", "actions")):
            arrays[field] = np.hstack(list(columns.values()))
            entries = (entry_names(name, values.shape[1]) for name, values in columns.items())
            names[field] = sum(entries, ())
        else:
            arrays[field] = columns[chosen[0]]
    return Recording(arrays, names["observations"], names["actions"])


def _read_sections(file: TextIO, request: Request) -> list[Recording]:
    """One for each header, since files that were joined may differ in their columns' order."""
    first = _find_header(file, request)
    request.layouts.add(f"a table separated by {SEPARATORS[first.separator]}")
    reader, sections, size = CellReader(first.separator), [], 0
    for header, chunks in groupby(_chunks(file, first, request), key=lambda pair: pair[0]):
        converted = []
        for _, rows in chunks:
            converted.append(_convert(rows, header, reader))
            request.require_room(size := size + 4 * sum(x.size for x in converted[-1].values()))
        sections.append(_section(header, converted))
    reader.require_one_decimal_mark()
    if not sections:
        raise InputError("it has no rows below its header")
    return sections


def _section(header: Header, chunks: list[dict[str, np.ndarray]]) -> Recording:
    def whole(name: str) -> np.ndarray:
        if len({chunk[name].shape[1:] for chunk in chunks}) > 1:
            raise InputError(f"the cells under {name!r} differ in their number of entries")
        return np.concatenate([chunk.pop(name) for chunk in chunks])

    lines = whole("")
    recording = from_columns(header.fields, whole)
    return replace(recording.updated(row=lines), row_word="line")


def _find_header(file: TextIO, request: Request) -> Header:
    first = ""
    for number, line in enumerate(islice(file, MOST_TITLE_LINES), start=1):
        first = first or line.strip()
        for separator in SEPARATORS:
            if header := _as_header(line, number, separator, request):
                return header
    raise InputError(
        "no line names both observation and action columns, as in episode,obs_0,obs_1,action_0. "
        f"The first is {first[:80]!r}. {NAME_THEM}"
    )


def _as_header(line: str, number: int, separator: str, request: Request) -> Header | None:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    names = [cell.strip().lstrip("\ufeff") for cell in cells]
    if len(names) < 2 or not is_header(names, request.columns):
        return None
    images = [name for name in names if re.fullmatch(IMAGE, words_of(name))]
    return Header(number, separator, names, table_fields(names, images, request))


def _chunks(
    file: TextIO, header: Header, request: Request
) -> Iterator[tuple[Header, pd.DataFrame]]:
    """The rows below each header, indexed by line, in pieces that bound the text in memory."""
    clue, number = header.fields["observations"][0].lower(), header.line
    whole_word = re.compile(rf"(?<!\w){re.escape(clue)}(?!\w)", re.IGNORECASE)
    pending: list[str] = []
    quoted = False
    for line in chain(file, [""]):
        may_be_header = not quoted and clue in line.lower() and whole_word.search(line)
        found = _as_header(line, 0, header.separator, request) if may_be_header else None
        if found or not line or (len(pending) >= CHUNK and not quoted):
            rows, count = _parse("".join(pending), header, number)
            pending, number = [], number + count
            if len(rows):
                yield header, rows
        if found:
            header = found._replace(line=(number := number + 1))
        else:
            pending.append(line)
            quoted ^= line.count('"') % 2 == 1


def _parse(text: str, header: Header, lines_above: int) -> tuple[pd.DataFrame, int]:
    """The rows that are not blank, and the number of all of them."""
    width = len(header.names)
    labels = [header.names.index(header.fields[k][0]) for k in LABEL_FIELDS if k in header.fields]
    too_long = f"has more cells than the header's {width}. Does it have decimal commas?"
    try:
        rows = pd.read_csv(
            io.StringIO(text),
            sep=header.separator,
            names=range(width + 1),  # The last catches what a row has too much of.
            dtype=dict.fromkeys(labels, str),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if match := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(f"line {lines_above + int(match[1])} {too_long}") from error
        raise InputError(f"a quotation mark below line {lines_above} is never closed") from error
    if not isinstance(rows.index, pd.RangeIndex):
        raise InputError(f"line {lines_above + 1} {too_long}")
    rows = rows.set_axis(rows.index + lines_above + 1)
    if (extra := as_text(rows[width]) != "").any():
        raise InputError(f"line {extra.idxmax()} {too_long}")
    leading = rows[header.names.index(header.fields["observations"][0])]
    if leading.dtype.kind in "iuf" and leading.notna().all():
        return rows, len(rows)
    blank = rows[as_text(leading) == ""].apply(as_text).eq("").all(axis=1)
    return rows.drop(blank.index[blank]), len(rows)


def _convert(rows: pd.DataFrame, header: Header, reader: CellReader) -> dict[str, np.ndarray]:
    """Each column that is read, by name, and under "" the line numbers."""
    columns = {"": rows.index.to_numpy()}
    for field, names in header.fields.items():
        for name in names:
            cells = rows[header.names.index(name)].rename(name)
            if field in LABEL_FIELDS:
                columns[name] = as_text(cells).to_numpy(object)
            elif field in FLAG_FIELDS:
                columns[name] = reader.flags(cells)
            elif field in ("step", "rewards"):
                columns[name] = reader.numbers(cells)
            else:
                columns[name] = reader.vectors(cells)
    return columns
