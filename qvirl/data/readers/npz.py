"""NumPy's archives: with D4RL's keys, or as imitation or Stable-Baselines write them."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qvirl.data.readers.named_arrays import Declared, Selection
from qvirl.data.readers.pickles import refuse_pickle
from qvirl.data.readers.recording import Recording, Request, Source
from qvirl.data.transitions import Transitions, as_flags
from qvirl.support.atomic import write_whole
from qvirl.support.errors import InputError

# Version 2 added the column names, and arrays in float64.
FORMAT_VERSION = 2
D4RL_KEYS = {"terminated": "terminals", "truncated": "timeouts"}
NAME_KEYS = "observation_names", "action_names"


def save_transitions(transitions: Transitions, path: str | Path) -> None:
    """Write an `.npz` archive with D4RL's keys. If the write fails, an earlier file is kept.

    Args:
        transitions: The steps, which `load_transitions` gives back with their column names.
        path: The file to write.
    """
    fields = {D4RL_KEYS.get(k, k): v for k, v in vars(transitions).items() if v is not None}
    archive = io.BytesIO()
    np.savez_compressed(archive, format_version=FORMAT_VERSION, **fields)
    write_whole(Path(path).expanduser(), archive.getvalue())


def open_npz(path: Path, request: Request) -> Source:
    declared = _headers(path)
    if "observations" not in declared and {"acts", "indices", "terminal"} <= set(declared):
        layout, finish, extras = "imitation's .npz", _from_imitation, ["indices", "terminal"]
    elif "observations" not in declared and {"obs", "episode_starts"} <= set(declared):
        layout, finish, extras = "Stable-Baselines' .npz", _from_baselines, ["episode_returns"]
    else:
        layout, finish, extras = ".npz with D4RL's keys", _from_d4rl, ["format_version", *NAME_KEYS]
    request.layouts.add(layout)
    extras = [key for key in extras if key in declared]
    steps = {key: array for key, array in declared.items() if key not in extras}
    selection = Selection.of(steps, request, one_episode=False)
    for key in [*extras, *(key for keys in selection.fields.values() for key in keys)]:
        if declared[key].dtype.hasobject:
            refuse_pickle(path, f"its {key} are pickled objects")

    def read() -> list[Recording]:
        with np.load(path, allow_pickle=False) as archive:
            return [finish(selection.read(archive.__getitem__), {k: archive[k] for k in extras})]

    return Source(selection.size + sum(declared[key].size for key in extras), read)


def _headers(path: Path) -> dict[str, Declared]:
    if not zipfile.is_zipfile(path):
        raise InputError(
            "it is not a whole .npz archive. Write one with "
            "numpy.savez(path, observations=..., actions=..., next_observations=...)"
        )
    declared = {}
    with zipfile.ZipFile(path) as archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise InputError("it is a spreadsheet. Save the table as CSV")
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as member:
                    if np.lib.format.read_magic(member) == (1, 0):
                        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
                    else:
                        shape, _, dtype = np.lib.format.read_array_header_2_0(member)
                declared[name.removesuffix(".npy")] = Declared(shape, dtype)
    return declared


def _from_d4rl(recording: Recording, extras: dict[str, np.ndarray]) -> Recording:
    if np.any(extras.get("format_version", 0) > FORMAT_VERSION):
        raise InputError("a newer qvirl wrote it")
    if "format_version" not in extras:
        return recording
    names: dict[str, Any] = {
        key: tuple(map(str, extras[key])) for key in NAME_KEYS if key in extras
    }
    return replace(recording, exact="next_observations" in recording.arrays, **names)


def _from_imitation(recording: Recording, extras: dict[str, np.ndarray]) -> Recording:
    """`indices` split the actions into episodes, and `terminal` is true at time limits too."""
    count = len(recording.arrays["actions"])
    edges = np.concatenate([[0], np.ravel(extras["indices"]), [count]]).astype(int)
    terminal = as_flags("terminal", extras["terminal"], 0)
    if (np.diff(edges) < 1).any() or len(terminal) != len(edges) - 1:
        raise InputError("indices must rise, and terminal must have one entry an episode")
    last, stopped = np.zeros((2, count), bool)
    last[edges[1:] - 1], stopped[edges[1:] - 1] = True, terminal
    return replace(recording.updated(last=last, stopped=stopped), divided=True)


def _from_baselines(recording: Recording, extras: dict[str, np.ndarray]) -> Recording:
    """It says where episodes start, and not why they end."""
    starts = recording.arrays["first"][1:]
    # A recording that stopped mid-episode has no return for that episode.
    finished = np.size(extras.get("episode_returns", ())) == starts.sum() + 1
    return recording.updated(stopped=np.append(starts, finished))
