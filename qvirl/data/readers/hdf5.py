"""D4RL's HDF5 files."""

import logging
from pathlib import Path

from qvirl.data.readers.d4rl import field_of, from_named_arrays
from qvirl.data.readers.options import Options
from qvirl.data.transitions import Transitions
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)

NEEDS_EXTRA = 'needs the data extra: `uv sync --extra data`, or `pip install ".[data]"` in a clone'


def read_hdf5(path: Path, options: Options) -> Transitions:
    try:
        import h5py
    except ImportError as error:
        raise InputError(f"HDF5 {NEEDS_EXTRA}") from error
    log.info("Layout: D4RL's HDF5")
    with h5py.File(path, "r") as file:
        arrays = {key: node for key, node in file.items() if isinstance(node, h5py.Dataset)}
        options.require_room(sum(arrays[key].nbytes for key in filter(field_of, arrays)))
        return from_named_arrays(lambda key: arrays[key][()], arrays, options.time_limit)
