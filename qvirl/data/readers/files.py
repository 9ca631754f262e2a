"""Which files a folder or a pattern stands for. Runs are named by them before JAX is loaded."""

import glob
from collections.abc import Iterable
from pathlib import Path

from qvirl.data.readers.column_names import in_natural_order

SUFFIXES = ".csv", ".tsv", ".npz", ".h5", ".hdf5", ".parquet", ".arrow"


def is_pattern(path: Path) -> bool:
    return not path.exists() and glob.has_magic(str(path))


def matches_of(pattern: Path) -> list[Path]:
    return _listed(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def shards_in(folder: Path) -> list[Path]:
    """The parts of one table, as Hugging Face's `save_to_disk` and LeRobot store them."""
    saved = (folder / "state.json").exists()
    return _listed(folder.glob("data*.arrow" if saved else "data/**/*.parquet"))


def data_files_in(folder: Path) -> list[Path]:
    return _listed(file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES)


def files_behind(path: Path) -> list[Path]:
    """Every file that may be read for this file, folder or pattern, Minari's apart."""
    if is_pattern(path):
        return [file for match in matches_of(path) for file in files_behind(match)]
    return (shards_in(path) or data_files_in(path)) if path.is_dir() else [path]


def _listed(files: Iterable[Path]) -> list[Path]:
    visible = (file for file in files if not file.name.startswith("."))
    return sorted(visible, key=lambda file: in_natural_order(str(file)))
