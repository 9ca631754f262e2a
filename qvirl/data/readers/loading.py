"""Telling what kind of file holds the demonstrations, by its contents."""

import zipfile
import zlib
from pathlib import Path

from qvirl.data.readers.hdf5 import read_hdf5
from qvirl.data.readers.minari_sets import is_minari, read_minari
from qvirl.data.readers.npz import read_npz
from qvirl.data.readers.options import MAX_GIGABYTES, Options
from qvirl.data.readers.pickles import looks_pickled, refuse_pickle
from qvirl.data.readers.tables import read_table
from qvirl.data.transitions import Transitions
from qvirl.support.errors import InputError, require_count, require_positive

OTHER_FORMATS = {
    b"\x93NUMPY": "it is one .npy array. Save named arrays with numpy.savez",
    b"PAR1": "it is a Parquet file. Save the table as CSV",
    b"\xd0\xcf\x11\xe0": "it is a spreadsheet. Save the table as CSV",
    b"\x1f\x8b": "it is compressed with gzip. Unpack it",
}


def load_transitions(
    path: str | Path, *, time_limit: int | None = None, max_gigabytes: float = MAX_GIGABYTES
) -> Transitions:
    """Read an `.npz` archive, a D4RL HDF5 file, a table, or a Minari data set's folder or id.

    Args:
        time_limit: The most steps in an episode, for files that do not mark where time ran out.
        max_gigabytes: Larger data are refused before they are read.
    """
    require_count(time_limit=time_limit)
    require_positive(max_gigabytes=max_gigabytes)
    try:
        transitions = _read(Path(path).expanduser(), Options(time_limit, max_gigabytes))
        if len(transitions) == 0:
            raise InputError("it holds no transitions")
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read transitions from {path}: {error}") from error
    return transitions


def _read(path: Path, options: Options) -> Transitions:
    if is_minari(path):
        return read_minari(path, options)
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError("the file is empty")
    if looks_pickled(path, start):
        refuse_pickle(path, "it is a pickle")
    if start.startswith(b"\x89HDF") or path.suffix.lower() in (".h5", ".hdf5"):
        return read_hdf5(path, options)
    for signature, advice in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(advice)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")) or path.suffix.lower() == ".npz":
        return read_npz(path, options)
    return read_table(path, options)
