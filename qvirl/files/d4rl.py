"""D4RL's layout: one named array for each quantity, with one row a step."""

from collections.abc import Callable, Collection

import numpy as np

from qvirl.errors import InputError
from qvirl.files.endings import from_rows
from qvirl.transitions import Transitions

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


def from_named_arrays(
    read: Callable[[str], np.ndarray], keys: Collection[str], time_limit: int | None
) -> Transitions:
    if missing := [key for key in ("observations", "actions") if key not in keys]:
        raise InputError(f"it lacks {missing}; its keys are {sorted(keys)}")
    found = {name: [key for key in names if key in keys] for name, names in KEYS.items()}
    if not found["terminated"]:
        found["done"] = [key for key in DONE_KEYS if key in keys]
    columns = {name: read(names[0]) for name, names in found.items() if names}
    for name, names in found.items():
        if any(not np.array_equal(columns[name], read(other)) for other in names[1:]):
            raise InputError(f"{names} name the same thing, and they disagree")
    return from_rows(columns, time_limit)
