"""HDF5 files: flat, as in D4RL, or with a group for each episode, as in robomimic."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from qvirl.data.readers.column_names import in_natural_order, is_header
from qvirl.data.readers.named_arrays import Declared, Selection
from qvirl.data.readers.recording import NEEDS_EXTRA, Recording, Request, Source
from qvirl.support.errors import InputError, prefixed

DEEPEST_GROUP = 8

# For each episode, or for "" if the file is flat: where each of its arrays is.
Episodes = dict[str, dict[str, str]]


def open_hdf5(path: Path, request: Request) -> Source:
    try:
        import h5py
    except ImportError as error:
        raise InputError(f"HDF5 {NEEDS_EXTRA}") from error
    with h5py.File(path, "r") as file:
        declared = dict(_datasets(file))
    layout, episodes = _episodes(sorted(declared, key=in_natural_order), request)
    request.layouts.add(layout)
    selections = {}
    for name, keys in episodes.items():
        with prefixed(name):
            arrays = {key: declared[place] for key, place in keys.items()}
            selections[name] = Selection.of(arrays, request, one_episode=bool(name))

    def read() -> list[Recording]:
        with h5py.File(path, "r") as file:
            return [read_episode(file, name) for name in episodes]

    def read_episode(file: Any, name: str) -> Recording:
        with prefixed(name):
            recording = selections[name].read(lambda key: file[episodes[name][key]][()])
        return replace(recording, divided=bool(name), parts=(name,))

    return Source(sum(selection.size for selection in selections.values()), read)


def _datasets(group: Any, prefix: str = "") -> Iterator[tuple[str, Declared]]:
    for key, node in group.items():
        if hasattr(node, "dtype"):
            yield prefix + key, Declared(getattr(node, "shape", None) or (), node.dtype)
        elif node is not None and prefix.count("/") < DEEPEST_GROUP:
            yield from _datasets(node, f"{prefix}{key}/")


def _episodes(places: list[str], request: Request) -> tuple[str, Episodes]:
    episodes: Episodes = defaultdict(dict)
    if "num_episodes" in places and "actions_0" in places:
        for place in places:
            if match := re.fullmatch(r"([a-z]+)_(\d+)(_\d+|)", place):
                episodes[f"episode {match[2]}"][match[1] + match[3]] = place
        return "d3rlpy's HDF5", episodes
    for place in places:
        if match := re.fullmatch(r"((?:[^/]+/)??[^/]*\d)/(.+)", place):
            episodes[match[1]][match[2]] = place
    if episodes and not is_header(places, request.columns):
        return "HDF5 with a group for each episode", episodes
    return "HDF5 with one array for each quantity", {"": {place: place for place in places}}
