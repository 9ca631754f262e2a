"""D4RL's layout: one named array for each quantity, with one row a step."""

from collections.abc import Callable, Collection

import numpy as np

from qvirl.data.readers.column_names import FLAG_FIELDS, role_of
from qvirl.data.readers.endings import from_rows
from qvirl.data.transitions import Transitions
from qvirl.support.errors import InputError

# The keys that transitions are saved under.
KEYS = {
    "observations": "observations",
    "actions": "actions",
    "next_observations": "next_observations",
    "terminated": "terminals",
    "truncated": "timeouts",
    "rewards": "rewards",
}


def field_of(key: str) -> str | None:
    """Flags may have any name that a table's may, since an ending left unread would be lost."""
    role = role_of(key)
    return role[0] if role and (role[0] in FLAG_FIELDS or key in KEYS.values()) else None


def from_named_arrays(
    read: Callable[[str], np.ndarray], keys: Collection[str], time_limit: int | None
) -> Transitions:
    if missing := [key for key in ("observations", "actions") if key not in keys]:
        raise InputError(f"it lacks {missing}; its keys are {sorted(keys)}")
    columns: dict[str, np.ndarray] = {}
    for key in sorted(keys, key=lambda key: (key != "observations", key)):
        if (field := field_of(key)) is None:
            continue
        values = read(key)
        if columns.setdefault(field, values) is not values and not np.array_equal(
            columns[field], values
        ):
            names = sorted(other for other in keys if field_of(other) == field)
            raise InputError(f"{names} name the same thing, and they disagree")
    return from_rows(columns, time_limit)
