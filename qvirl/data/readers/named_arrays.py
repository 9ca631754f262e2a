"""Archives that keep each quantity as a named array, as `.npz` and HDF5 do."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from qvirl.data.names import Names, entry_names
from qvirl.data.readers.column_names import FLAG_FIELDS, assign_columns, role_of
from qvirl.data.readers.recording import Recording, Request
from qvirl.data.transitions import as_flags
from qvirl.support.arrays import as_real
from qvirl.support.errors import InputError

# One step's matrix with more entries than this is taken for an image.
LARGEST_MATRIX = 1024
# What simulators and our own files add beside the steps.
ANNOTATIONS = r"(infos?|metadata|mask)(/.*)?|(format_)?version|\w+_names"


class Declared(NamedTuple):
    """What an array's header says of it."""

    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def size(self) -> int:
        """In bytes, once it is in floating point."""
        return math.prod(self.shape) * max(self.dtype.itemsize, 4)

    @property
    def is_image(self) -> bool:
        step = [length for length in self.shape[1:] if length > 1]
        large = self.dtype == np.uint8 or math.prod(step) > LARGEST_MATRIX
        return self.dtype.kind in "biuf" and (len(step) > 2 or (len(step) == 2 and large))


def without_images(names: list[str], images: list[str], request: Request) -> list[str]:
    """The other names, which must still include an observation."""
    rest = [name for name in names if name not in images]
    fields = {role[0] for role in map(role_of, rest) if role}
    if images and "observations" not in {*fields, *request.columns}:
        raise InputError(
            f"its only observations are images ({', '.join(images)}), and qvirl reads vectors. "
            "Save states or features of the images, or name other columns with `columns`"
        )
    request.images.update(images)
    return rest


@dataclass(frozen=True)
class Selection:
    """The arrays to read for each field, chosen from their headers alone."""

    fields: dict[str, list[str]]
    size: int

    @classmethod
    def of(cls, declared: Mapping[str, Declared], request: Request, one_episode: bool) -> Self:
        images = [key for key, array in declared.items() if array.is_image]
        keys = without_images(list(declared), images, request)
        fields = assign_columns(keys, request.columns, whole_arrays=True)
        steps = declared[fields["actions"][0]].shape[:1]
        # An archive's rows are in order, and a counter in it may count anything.
        doubtful = {"step", "time"}
        if "episode" in fields and declared[fields["episode"][0]].shape[:1] != steps:
            doubtful.add("episode")
        if one_episode and not {"terminated", "truncated"} & set(fields):
            doubtful.add("done")
        fields = {k: v for k, v in fields.items() if k not in doubtful or k in request.columns}
        request.note_unread((key for key in keys if not re.fullmatch(ANNOTATIONS, key)), fields)
        return cls(fields, sum(declared[key].size for keys in fields.values() for key in keys))

    def read(self, read: Callable[[str], np.ndarray]) -> Recording:
        arrays: dict[str, np.ndarray] = {}
        names: dict[str, Names | None] = {}
        for field in "actions", "observations", "next_observations":
            if field in self.fields:
                arrays[field], names[field] = _vectors({k: read(k) for k in self.fields[field]})
        for field, keys in self.fields.items():
            if field in FLAG_FIELDS:
                flags = {key: _flags(key, read(key), len(arrays["actions"])) for key in keys}
                arrays[field] = agreed(flags)
            elif field not in arrays:
                arrays[field] = np.ravel(read(keys[0]))
        return Recording(arrays, names["observations"], names["actions"])


def agreed(flags: dict[str, np.ndarray]) -> np.ndarray:
    first, *others = flags.values()
    if not all(np.array_equal(first, other) for other in others):
        raise InputError(f"{sorted(flags)} name the same thing, and they disagree")
    return first


def _flags(key: str, values: np.ndarray, count: int) -> np.ndarray:
    """A single flag is that of the last row."""
    if np.ndim(values) == 0:
        values = values * (np.arange(count) == count - 1)
    if len(flags := as_flags(key, values, count)) != count:
        raise InputError(f"actions has {count} rows, but {key} has {len(flags)}")
    return flags


def _vectors(arrays: dict[str, np.ndarray]) -> tuple[np.ndarray, Names | None]:
    """Side by side. The columns of a lone `observations` or `actions` have no names."""
    matrices = []
    names: list[str] = []
    for key, values in arrays.items():
        array, role = np.atleast_1d(as_real(key, values)), role_of(key)
        whole = len(arrays) == 1 and role is not None and not role[1]
        if whole and sum(length > 1 for length in array.shape[1:]) > 1:
            raise InputError(
                f"{key} must have one row a step, but its shape is {array.shape}. Put several "
                "episodes or environments one after another, or each in a file of its own"
            )
        array = array.astype(np.result_type(array, np.float32), copy=False)
        matrices.append(array.reshape(len(array), math.prod(array.shape[1:])))
        if whole:
            return matrices[0], None
        group, _, inner = key.partition("/")
        in_group = inner and role_of(group) is not None
        names += entry_names(inner if in_group else key, matrices[-1].shape[1])
    if len({len(matrix) for matrix in matrices}) > 1:
        lengths = {key: len(matrix) for key, matrix in zip(arrays, matrices, strict=True)}
        raise InputError(f"these arrays must have the same number of rows: {lengths}")
    return np.hstack(matrices), tuple(names)
