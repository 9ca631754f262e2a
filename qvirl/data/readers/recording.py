"""What a reader is asked for, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from qvirl.data.names import Names, positions
from qvirl.data.readers.column_names import Columns
from qvirl.support.errors import InputError

MAX_GIGABYTES = 2.0
NEEDS_EXTRA = 'needs the data extra: `uv sync --extra data`, or `pip install ".[data]"` in a clone'
ENDINGS = "terminated", "truncated", "done"


@dataclass(frozen=True)
class Request:
    """The user's settings, and what the readers found, which is reported once for all files."""

    columns: Columns
    max_gigabytes: float
    layouts: set[str] = field(default_factory=set)
    images: set[str] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)

    def note_unread(self, names: Iterable[str], fields: dict[str, list[str]]) -> None:
        read = {name for chosen in fields.values() for name in chosen}
        self.unread.update({name for name in names if name} - read)

    def require_room(self, size: float) -> None:
        if size > 1e9 * self.max_gigabytes:
            raise InputError(
                f"its data take {size / 1e9:.3g} GB, and the limit is {self.max_gigabytes:g} GB. "
                "Save fewer episodes or, with three times that much memory, raise max_gigabytes"
            )


@dataclass(frozen=True)
class Recording:
    """Rows as they were logged, which may still hold resets and steps after an episode's end.

    Attributes:
        arrays: One for each field in `column_names.FIELDS` that the file has. There may also be
            `stopped`, true where the task ended an episode and the file does not say why, and
            `row` and `part`, which say where each row was found.
        divided: Whether the file itself divides its rows into episodes, and does not only flag
            some ends. `last` then marks every episode's last row.
        presumed: Whether it is divided only in that each file is taken for one episode.
        exact: Whether these are our own saved transitions, which need no repair.
        parts: The name of each file or group that the rows came from.
        row_word: What the file's own row numbers count.
    """

    arrays: dict[str, np.ndarray]
    observation_names: Names | None = None
    action_names: Names | None = None
    divided: bool = False
    presumed: bool = False
    exact: bool = False
    parts: tuple[str, ...] = ("",)
    row_word: str = "row"

    def __len__(self) -> int:
        return len(self.arrays["actions"])

    def place(self, row: int) -> str:
        """Where a row is in the user's files."""
        number = self.arrays["row"][row] if "row" in self.arrays else row
        part = self.parts[self.arrays["part"][row] if "part" in self.arrays else 0]
        return f"{self.row_word} {number}" + f" of {part}" * bool(part)

    def taking(self, rows: np.ndarray) -> Self:
        return replace(self, arrays={name: array[rows] for name, array in self.arrays.items()})

    def updated(self, **arrays: np.ndarray) -> Self:
        return replace(self, arrays=self.arrays | arrays)


class Source(NamedTuple):
    """A file that has been looked at and not yet read. `size` is in bytes, after conversion."""

    size: float
    read: Callable[[], list[Recording]]


def join(recordings: list[Recording]) -> Recording:
    """One after another, with columns matched by name. No episode spans two of them."""
    first, parts = recordings[0], []
    for index, each in enumerate(recordings):
        rows = np.arange(len(each))
        last = each.arrays.get("last", False) | (rows == rows[-1])
        parts.append(_matched(each, first) | {"last": last, "part": np.full(len(rows), index)})
    shared = set.intersection(*map(set, parts))
    return replace(
        first,
        arrays={name: np.concatenate([part[name] for part in parts]) for name in shared},
        divided=all(each.divided or _is_one_episode(each) for each in recordings),
        presumed=not all(each.divided for each in recordings),
        exact=all(each.exact for each in recordings),
        parts=tuple(each.parts[0] for each in recordings),
    )


def _is_one_episode(recording: Recording) -> bool:
    """Whether no flag of an ending is followed by a row without it."""
    flags = [recording.arrays[name] for name in ENDINGS if name in recording.arrays]
    return not any((flag[:-1] & ~flag[1:]).any() for flag in flags)


def _matched(recording: Recording, first: Recording) -> dict[str, np.ndarray]:
    arrays = dict(recording.arrays)
    if odd := (set(arrays) ^ set(first.arrays)) & {*ENDINGS, "stopped"}:
        raise InputError(
            f"only one of {first.place(0)} and {recording.place(0)} has a flag for {min(odd)}"
        )
    for name, given, wanted in [
        ("observations", recording.observation_names, first.observation_names),
        ("next_observations", recording.observation_names, first.observation_names),
        ("actions", recording.action_names, first.action_names),
    ]:
        if name not in arrays or name not in first.arrays:
            continue
        sizes = arrays[name].shape[1], first.arrays[name].shape[1]
        order = positions(wanted, given) if given and wanted else []
        if None in order or sizes[0] != sizes[1]:
            raise InputError(
                f"the {name} are {given or f'{sizes[0]} columns'} from {recording.place(0)}, but "
                f"{wanted or f'{sizes[1]} columns'} from {first.place(0)}"
            )
        if order and given != wanted:
            arrays[name] = arrays[name][:, np.array(order)]
    return arrays
