"""Parquet and Arrow tables: a row a step, as in LeRobot, or a row an episode, as in imitation."""

from pathlib import Path
from typing import Any

import numpy as np

from qvirl.data.readers.cells import as_text
from qvirl.data.readers.column_names import FLAG_FIELDS
from qvirl.data.readers.recording import NEEDS_EXTRA, Recording, Request, Source
from qvirl.data.readers.tables import LABEL_FIELDS, from_columns, table_fields
from qvirl.data.transitions import as_flags
from qvirl.support.arrays import as_real
from qvirl.support.errors import InputError

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError as error:
    raise InputError(f"a Parquet or Arrow file {NEEDS_EXTRA}") from error

IMITATION_COLUMNS = "obs", "acts", "terminal"


def open_arrow(paths: list[Path], request: Request) -> Source:
    """`paths` are the shards of one table."""
    schema = _schema(paths[0])
    by_episode = set(IMITATION_COLUMNS) <= set(schema.names) and _depth(schema.field("acts").type)
    if by_episode:
        request.layouts.add("imitation's Hugging Face table")
        if _depth(schema.field("obs").type) > 2:
            raise InputError("its observations are images, and qvirl reads vectors")
        names = [name for name in (*IMITATION_COLUMNS, "rews") if name in schema.names]
    else:
        request.layouts.add("a Parquet or Arrow table")
        images = [field.name for field in schema if _is_image(field.type)]
        fields = table_fields(schema.names, images, request)
        names = [name for chosen in fields.values() for name in chosen]

    def read() -> list[Recording]:
        shards = [_read(path, names) for path in paths]
        try:
            table = pa.concat_tables(shards, promote_options="permissive")
        except pa.ArrowTypeError as error:
            raise InputError(f"its files differ: {error}") from error
        if by_episode:
            return [_episode(table.slice(row, 1), row) for row in range(len(table))]
        field_of = {name: field for field, chosen in fields.items() for name in chosen}
        return [from_columns(fields, lambda name: _column(table[name], name, field_of[name]))]

    return Source(sum(_size(path, names) for path in paths), read)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _open_ipc(path: Path) -> Any:
    """Mapped into memory, so that only the columns that are used are ever loaded."""
    mapped = pa.memory_map(str(path))
    is_file = mapped.read_at(6, 0) == b"ARROW1"
    return (pa.ipc.open_file if is_file else pa.ipc.open_stream)(mapped)


def _schema(path: Path) -> Any:
    return pq.read_schema(path) if _is_parquet(path) else _open_ipc(path).schema


def _read(path: Path, names: list[str]) -> Any:
    if absent := set(names) - set(_schema(path).names):
        raise InputError(f"{path.name} lacks the column {min(absent)!r}")
    if _is_parquet(path):
        return pq.ParquetFile(path).read(names).select(names)
    return _open_ipc(path).read_all().select(names)


def _size(path: Path, names: list[str]) -> int:
    if not _is_parquet(path):
        return 4 * sum(len(_leaves(column)) for column in _read(path, names).columns)
    metadata, size = pq.read_metadata(path), 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.path_in_schema.partition(".list.")[0] in names:
                size += chunk.num_values * (8 if chunk.physical_type in ("DOUBLE", "INT64") else 4)
    return size


def _depth(kind: Any) -> int:
    """How many lists deep its numbers are."""
    return 1 + _depth(kind.value_type) if hasattr(kind, "value_field") else 0


def _is_image(kind: Any) -> bool:
    encoded = pa.types.is_struct(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
    return encoded or _depth(kind) > 2


def _leaves(values: Any) -> Any:
    while _depth(values.type):
        values = pc.list_flatten(values)
    return values


def _matrix(values: Any, name: str) -> np.ndarray:
    """One row for each entry of `values`. Missing ones are NaN."""
    present = values.is_valid().to_numpy(zero_copy_only=False)
    filled = values.drop_null()
    if _depth(values.type) and len(pc.unique(pc.list_value_length(filled))) > 1:
        raise InputError(f"the cells under {name!r} differ in their number of entries")
    numbers = as_real(name, _leaves(filled).to_numpy(zero_copy_only=False))
    numbers = numbers.astype(np.result_type(numbers, np.float32), copy=False)
    rows = numbers.reshape(len(filled), -1) if len(filled) else np.empty((0, 1))
    if present.all():
        return rows
    matrix = np.full((len(values), rows.shape[1]), np.nan, rows.dtype)
    matrix[present] = rows
    return matrix


def _column(values: Any, name: str, field: str) -> np.ndarray:
    if field in LABEL_FIELDS:
        return as_text(_leaves(values).to_pandas()).to_numpy(object)
    matrix = _matrix(values, name)
    if field in FLAG_FIELDS:
        return as_flags(name, np.nan_to_num(matrix), len(matrix))
    return matrix.ravel() if field in ("step", "rewards") else matrix


def _episode(row: Any, number: int) -> Recording:
    """imitation's `terminal` is true at time limits too."""
    observations, actions = (_matrix(pc.list_flatten(row[key]), key) for key in ("obs", "acts"))
    last = np.arange(len(actions)) == len(actions) - 1
    arrays = {"observations": observations, "actions": actions}
    arrays["stopped"] = last & bool(row["terminal"][0].as_py())
    if "rews" in row.column_names:
        arrays["rewards"] = _matrix(pc.list_flatten(row["rews"]), "rews").ravel()
    return Recording(arrays, divided=True, parts=(f"episode {number}",))
