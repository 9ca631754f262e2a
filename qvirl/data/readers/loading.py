"""Finding the files of demonstrations, and telling each one's layout by its contents."""

import json
import logging
import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from qvirl.data.readers.column_names import FIELDS, Columns, in_natural_order
from qvirl.data.readers.endings import to_transitions
from qvirl.data.readers.files import SUFFIXES, data_files_in, is_pattern, matches_of, shards_in
from qvirl.data.readers.hdf5 import open_hdf5
from qvirl.data.readers.minari_sets import minari_folder, open_minari
from qvirl.data.readers.npz import open_npz
from qvirl.data.readers.ordering import arranged
from qvirl.data.readers.pickles import looks_pickled, refuse_pickle
from qvirl.data.readers.recording import MAX_GIGABYTES, Recording, Request, Source, join
from qvirl.data.readers.tables import open_table
from qvirl.data.transitions import Transitions
from qvirl.support.errors import (
    InputError,
    prefixed,
    require_choice,
    require_count,
    require_positive,
    unless_none,
)

log = logging.getLogger(__name__)

OTHER_FORMATS = {
    b"\x93NUMPY": "it is one .npy array. Save named arrays with numpy.savez",
    b"\xd0\xcf\x11\xe0": "it is a spreadsheet. Save the table as CSV",
    b"\x1f\x8b": "it is compressed with gzip. Unpack it",
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the data with `git lfs pull`",
}


def load_transitions(
    path: str | Path | Sequence[str | Path],
    *,
    time_limit: int | None = None,
    max_gigabytes: float = MAX_GIGABYTES,
    columns: Mapping[str, str | Sequence[str]] | None = None,
) -> Transitions:
    """Read demonstrations from `.npz`, HDF5, CSV, Parquet, LeRobot, imitation or Minari.

    Args:
        path: A file, a folder, a pattern such as `"runs/*.csv"`, the id of a local Minari data
            set, or a list of these.
        time_limit: The most steps in an episode, for files that do not mark where time ran out.
        max_gigabytes: Larger data are refused before they are read.
        columns: The columns or arrays to read for a field, where their names do not say, as in
            `{"observations": ["x", "joint_*"], "actions": "torque", "episode": "trial"}`.

    Raises:
        InputError: If the data cannot be read, or can be read in more than one way.
    """
    require_count(**unless_none(time_limit=time_limit))
    require_positive(max_gigabytes=max_gigabytes)
    request = Request(as_columns(columns), max_gigabytes)
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    try:
        recording = _read([Path(each).expanduser() for each in paths], request)
        transitions = to_transitions(recording, time_limit)
        if len(transitions) == 0:
            raise InputError("it holds no transitions")
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        where = paths[0] if len(paths) == 1 else f"{len(paths)} files"
        raise InputError(f"cannot read transitions from {where}: {error}") from error
    return transitions


def as_columns(columns: Mapping[str, str | Sequence[str]] | None) -> Columns:
    """The user's `columns`, checked, with a list of names for each field."""
    if not isinstance(columns or {}, Mapping):
        raise InputError(f"columns must map fields such as observations to names, got {columns!r}")
    lists = {}
    for field, names in (columns or {}).items():
        require_choice("a key of columns", field, FIELDS)
        listed = isinstance(names, Iterable) and not isinstance(names, str)
        lists[field] = [str(name) for name in (names if listed else [names])]
        if len(lists[field]) > 1 and field in ("episode", "step", "time", "rewards"):
            raise InputError(f"columns can name only one column as {field}, got {lists[field]}")
    return lists


def _read(paths: list[Path], request: Request) -> Recording:
    files = [file for path in paths for file in _expand(path)]
    names = [str(file) if len(files) > 1 else "" for file in files]
    sources = []
    for name, file in zip(names, files, strict=True):
        with prefixed(name):
            sources.append(_open(file, request))
    request.require_room(sum(source.size for source in sources))
    recordings = []
    for name, source in zip(names, sources, strict=True):
        with prefixed(name):
            recordings += [_arranged(each, name) for each in source.read() if len(each)]
    log.info("Layout: %s", " and ".join(sorted(request.layouts)))
    for kind, left_out in ("Images", request.images), ("Columns", request.unread):
        if left_out:
            listing = ", ".join(map(repr, sorted(left_out, key=in_natural_order)))
            log.warning("%s that are not read: %s", kind, listing)
    if not (recordings := [each for each in recordings if len(each)]):
        raise InputError("it holds no transitions")
    return recordings[0] if len(recordings) == 1 and files == paths else join(recordings)


def _arranged(recording: Recording, file: str) -> Recording:
    (group,) = recording.parts
    with prefixed(group):
        ordered = arranged(replace(recording, parts=("",)))
    return replace(ordered, parts=(" in ".join(filter(None, [group, file])),))


def _expand(path: Path) -> list[Path]:
    """The files of a pattern or of a plain folder. A data set's folder stays whole."""
    if is_pattern(path):
        if not (found := matches_of(path)):
            raise InputError("no file matches this pattern")
        return found
    if not path.is_dir() or minari_folder(path) or shards_in(path):
        return [path]
    if not (found := data_files_in(path)):
        raise InputError(
            f"it is a folder with no {', '.join(SUFFIXES)} files, and not that of a Minari, "
            "LeRobot or imitation data set"
        )
    if len(kinds := {file.suffix.lower() for file in found}) > 1:
        raise InputError(
            f"it holds {' and '.join(sorted(kinds))} files, which may be the same data. "
            f"Choose with a pattern, such as '{path / '*'}{min(kinds)}'"
        )
    return found


def _open(path: Path, request: Request) -> Source:
    if folder := minari_folder(path):
        return open_minari(folder, request)
    if path.is_dir():
        if not (shards := shards_in(path)):
            raise InputError("it is a folder, and not a data set's. Match its files instead")
        if (info := path / "meta/info.json").exists():
            features = json.loads(info.read_bytes()).get("features", {})
            request.images.update(k for k, v in features.items() if v.get("dtype") == "video")
        return _open_arrow(shards, request)
    with path.open("rb") as file:
        start = file.read(32)
    if not start:
        raise InputError("the file is empty")
    if looks_pickled(path, start):
        refuse_pickle(path, "it is a pickle")
    for signature, advice in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(advice)
    if start.startswith(b"\x89HDF") or path.suffix.lower() in (".h5", ".hdf5"):
        return open_hdf5(path, request)
    if start.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        return _open_arrow([path], request)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")) or path.suffix.lower() == ".npz":
        return open_npz(path, request)
    return open_table(path, request)


def _open_arrow(shards: list[Path], request: Request) -> Source:
    from qvirl.data.readers.arrow import open_arrow  # pyarrow is optional

    return open_arrow(shards, request)
