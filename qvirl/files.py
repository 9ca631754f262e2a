"""Transitions in `.npz` files, under D4RL's keys."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from qvirl.arrays import as_rows, require_same_length
from qvirl.errors import InputError
from qvirl.transitions import Transitions, as_flags

FORMAT_VERSION = 1

# Each field's keys in a file, D4RL's first. An ending under a key left unread would be lost.
KEYS = {
    "observations": ("observations",),
    "actions": ("actions",),
    "next_observations": ("next_observations",),
    "terminated": ("terminals", "terminated", "terminations"),
    "truncated": ("timeouts", "truncated", "truncations"),
    "rewards": ("rewards",),
}
DONE_KEYS = ("dones", "done", "terminal")


def save_transitions(transitions: Transitions, path: str | Path) -> None:
    columns = {KEYS[name][0]: array for name, array in vars(transitions).items()}
    with Path(path).open("wb") as file:
        present = {key: array for key, array in columns.items() if array is not None}
        np.savez_compressed(file, format_version=FORMAT_VERSION, **present)


def load_transitions(path: str | Path) -> Transitions:
    """Read `observations` and `actions`, and whichever of D4RL's other keys the file has."""
    try:
        columns = _read_columns(Path(path).expanduser())
        whole = "next_observations" in columns
        transitions = Transitions(**columns) if whole else _pair_with_successors(columns)
        if len(transitions) == 0:
            raise InputError("it holds no transitions")
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read transitions from {path}: {error}") from error
    return transitions


def _read_columns(path: Path) -> dict[str, np.ndarray]:
    if path.stat().st_size == 0:
        raise InputError("the file is empty")
    if not zipfile.is_zipfile(path):
        raise InputError(
            "it is not a whole .npz archive. Write one with "
            "numpy.savez(path, observations=..., actions=..., next_observations=...)"
        )
    with np.load(path, allow_pickle=False) as archive:
        if archive.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise InputError("a newer qvirl wrote it")
        if missing := [key for key in ("observations", "actions") if key not in archive]:
            raise InputError(f"it lacks {missing}; its keys are {archive.files}")
        found = {name: [key for key in keys if key in archive] for name, keys in KEYS.items()}
        if not found["terminated"] and (vague := [key for key in DONE_KEYS if key in archive]):
            raise InputError(
                f"{vague[0]} does not say whether an episode terminated or ran out of time. "
                "Save those as terminals and timeouts"
            )
        for first, *others in filter(None, found.values()):
            if any(not np.array_equal(archive[first], archive[key]) for key in others):
                raise InputError(f"{[first, *others]} name the same thing, and they disagree")
        return {name: archive[keys[0]] for name, keys in found.items() if keys}


def _pair_with_successors(columns: dict[str, np.ndarray]) -> Transitions:
    """Take each row's successor from the next row, but never across the end of an episode."""
    if "truncated" not in columns:
        raise InputError(
            "it has neither next_observations nor timeouts, so the ends of episodes are unknown. "
            "Add one of them (timeouts is true on the last row of an episode that was cut short)"
        )
    observations = as_rows("observations", columns["observations"])
    count = len(observations)
    terminated = as_flags("terminals", columns.get("terminated"), count)
    truncated = as_flags("timeouts", columns["truncated"], count)
    require_same_length(observations=observations, terminals=terminated, timeouts=truncated)

    last = terminated | truncated | (np.arange(count) == count - 1)
    # A terminal step's successor is never valued, so its own state can stand in.
    successors = np.where(last[:, None], observations, np.roll(observations, -1, axis=0))
    unknown = last & ~terminated
    cut_short = truncated | (np.roll(unknown, -1) & ~last)
    paired = Transitions(**{**columns, "next_observations": successors, "truncated": cut_short})
    return paired[~unknown]
