"""Matching columns by their names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from qvirl.data.readers.column_names import identity_of
from qvirl.support.errors import InputError

Names = tuple[str, ...]


def entry_names(name: str, size: int) -> Names:
    """The names of a vector's columns."""
    return (name,) if size == 1 else tuple(f"{name}[{index}]" for index in range(size))


def labels_of(values: Any) -> Names | None:
    """The column names of a pandas DataFrame, or the keys of a Series or a dict."""
    keys = tuple(values.keys()) if hasattr(values, "keys") else ()
    return tuple(key for key in keys if isinstance(key, str)) or None


def as_names(field: str, names: Iterable[str] | None, size: int) -> Names | None:
    if names is None:
        return None
    names = (names,) if isinstance(names, str) else tuple(map(str, names))
    if not len(names) == len(set(names)) == size:
        raise InputError(f"{field} must be {size} different names, got {list(names)}")
    return names


def positions(wanted: Names, given: Sequence[str]) -> list[int | None]:
    """Where each wanted name is, under its own spelling or else another, like `Obs 0` for `s0`."""
    exact = {name: place for place, name in enumerate(given)}
    if exact.keys() >= set(wanted):
        return [exact[name] for name in wanted]
    loose = {identity_of(name): place for place, name in enumerate(given) if name not in wanted}
    return [exact[name] if name in exact else loose.pop(identity_of(name), None) for name in wanted]


def by_name(field: str, values: Any, names: Names | None) -> Any:
    """A DataFrame, Series or dict as an array with the named columns. Others pass unchanged.

    Further columns are ignored, and a key such as `grip` may hold `grip[0]`, `grip[1]` and so on.
    """
    if (labels := labels_of(values)) is None:
        return values
    if names is None:
        if isinstance(values, Mapping):
            raise InputError(f"the data had no column names, so {field} must be an array")
        return values
    columns = []
    try:
        for name, place in zip(names, positions(names, labels), strict=True):
            if place is not None:
                columns.append(values[labels[place]])
            elif (entry := re.fullmatch(r"(.+)\[(\d+)\]", name)) and entry[1] in labels:
                columns.append(np.asarray(list(values[entry[1]]))[..., int(entry[2])])
            else:
                raise InputError(f"{name!r} is not among {list(labels)}")
        # One step may give a number as an array of one entry, as Gymnasium's spaces do.
        arrays = [np.asarray(column) for column in columns]
        depth = min(1, *(array.ndim for array in arrays))
        return np.stack([array.reshape(array.shape[:depth]) for array in arrays], axis=-1)
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"{field} must have the columns {list(names)}: {error}") from error
