"""NumPy's archives: with D4RL's keys, or as imitation or Stable-Baselines write them."""

import logging
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from qvirl.data.readers.d4rl import KEYS, field_of, from_named_arrays
from qvirl.data.readers.endings import from_rows, out_of_time
from qvirl.data.readers.options import Options
from qvirl.data.readers.pickles import refuse_pickle
from qvirl.data.transitions import Transitions, as_flags
from qvirl.support.arrays import as_column, as_rows
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)

FORMAT_VERSION = 1

Read = Callable[[str], np.ndarray]


def save_transitions(transitions: Transitions, path: str | Path) -> None:
    columns = {KEYS[name]: array for name, array in transitions.arrays.items()}
    with Path(path).open("wb") as file:
        present = {key: array for key, array in columns.items() if array is not None}
        np.savez_compressed(file, format_version=FORMAT_VERSION, **present)


def read_npz(path: Path, options: Options) -> Transitions:
    if not zipfile.is_zipfile(path):
        raise InputError(
            "it is not a whole .npz archive. Write one with "
            "numpy.savez(path, observations=..., actions=..., next_observations=...)"
        )
    with zipfile.ZipFile(path) as packed:
        sizes = {entry.filename: entry.file_size for entry in packed.infolist()}
    if "[Content_Types].xml" in sizes or "mimetype" in sizes:
        raise InputError("it is a spreadsheet. Save the table as CSV")
    with np.load(path, allow_pickle=False) as archive:
        keys = {name.removesuffix(".npy") for name in sizes if name.endswith(".npy")}
        wanted = (key for key in keys if field_of(key) or key in ("obs", "acts", "rews"))
        options.require_room(sum(sizes[f"{key}.npy"] for key in wanted))

        def read(key: str) -> np.ndarray:
            try:
                return archive[key]
            except KeyError:
                raise InputError(f"it lacks {key}; its keys are {sorted(keys)}") from None
            except ValueError as error:
                if "pickle" in str(error):
                    refuse_pickle(path, f"its {key} are pickled objects")
                raise

        if "format_version" in keys and read("format_version") > FORMAT_VERSION:
            raise InputError("a newer qvirl wrote it")
        if "observations" not in keys and {"acts", "indices"} <= keys:
            return _from_imitation(read, keys, options.time_limit)
        if "observations" not in keys and "episode_starts" in keys:
            return _from_stable_baselines(read, keys, options.time_limit)
        log.info("Layout: .npz with D4RL's keys")
        return from_named_arrays(read, keys, options.time_limit)


def _from_imitation(read: Read, keys: set[str], time_limit: int | None) -> Transitions:
    """`indices` split the actions into episodes, each of which has one observation more."""
    log.info("Layout: imitation's .npz")
    observations, actions = as_rows("obs", read("obs")), read("acts")
    edges = np.concatenate([[0], np.ravel(read("indices")), [len(actions)]]).astype(int)
    lengths = np.diff(edges)
    if (lengths < 1).any() or len(observations) != len(actions) + len(lengths):
        raise InputError(
            f"indices must rise, and obs have one more row an episode than acts. But there are "
            f"{len(lengths)} episodes, {len(observations)} obs and {len(actions)} acts"
        )
    terminal = as_flags("terminal", read("terminal"), len(lengths))
    if len(terminal) != len(lengths):
        raise InputError(f"there are {len(lengths)} episodes, but terminal has {len(terminal)}")
    last, terminated = np.zeros((2, len(actions)), bool)
    last[edges[1:] - 1] = True
    terminated[last] = terminal & ~out_of_time(lengths, time_limit)
    rows = np.arange(len(actions)) + np.repeat(np.arange(len(lengths)), lengths)
    rewards = read("rews") if "rews" in keys else None
    successors = observations[rows + 1]
    return Transitions(
        observations[rows], actions, successors, terminated, last & ~terminated, rewards
    )


def _from_stable_baselines(read: Read, keys: set[str], time_limit: int | None) -> Transitions:
    """It says where episodes start, and not why they end."""
    log.info("Layout: Stable-Baselines' .npz")
    last = np.append(as_flags("episode_starts", read("episode_starts"), 0)[1:], True)
    lengths = np.diff(np.flatnonzero(last), prepend=-1)
    terminated = np.zeros_like(last)
    terminated[last] = ~out_of_time(lengths, time_limit)
    # A recording that stopped mid-episode has no return for that episode.
    if "episode_returns" not in keys or len(read("episode_returns")) != len(lengths):
        terminated[-1] = False
    columns = {"observations": read("obs"), "actions": read("actions")}
    if "rewards" in keys:
        columns["rewards"] = as_column("rewards", read("rewards"))
    return from_rows(columns | {"terminated": terminated, "truncated": last & ~terminated})
