"""What each column of a table holds, going by its name."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence

from qvirl.support.errors import InputError

log = logging.getLogger(__name__)

SINGLES = {
    "episode": r"(episode|ep|trajectory|traj|rollout)(_?(id|idx|index|no|num|number))?",
    "step": r"(step|timestep|time_step|t|frame)(_?(id|idx|index|no|num|number))?",
    "rewards": r"rewards?|rews?|r",
    "terminated": r"(is_)?(terminated|terminals?|terminations?)",
    "truncated": r"(is_)?(truncated|truncations?|time_?outs?)|timelimit_truncated",
    "done": r"(is_)?dones?",
}
FLAG_FIELDS = "terminated", "truncated", "done"
# A whole word may be followed by a name, and a letter only by a number.
VECTORS = {
    "observations": r"(?:observations?|obs|states?)(?:_(\w+)|(\d*))|[so]_?(\d*)",
    "actions": r"(?:actions?|acts?)(?:_(\w+)|(\d*))|a_?(\d*)",
}
NEXT = r"^next_?|_next(?=_|\d|$)"


def role_of(header: str) -> tuple[str, str] | None:
    """The field, and for a vector the entry's number or name."""
    name = "_".join(re.findall(r"[^\W_]+", header.lower()))
    for field, pattern in SINGLES.items():
        if re.fullmatch(pattern, name):
            return field, ""
    name, is_next = re.subn(NEXT, "", name, count=1)
    for field, pattern in VECTORS.items():
        if (match := re.fullmatch(pattern, name)) and not (is_next and field == "actions"):
            entry = "".join(filter(None, match.groups()))
            return "next_" * is_next + field, str(int(entry)) if entry.isdecimal() else entry
    return None


def is_header(names: Sequence[str]) -> bool:
    return set(VECTORS) <= {role[0] for role in map(role_of, names) if role}


def assign_columns(names: Sequence[str]) -> dict[str, list[int]]:
    """Each field's columns. Numbered entries are in their numbers' order, named ones as found."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for column, name in enumerate(names):
        if (role := role_of(name)) is not None:
            field, entry = role
            if entry in found[field]:
                raise InputError(f"{names[found[field][entry]]!r} and {name!r} name the same thing")
            found[field][entry] = column
    for field, entries in found.items():
        if all(map(str.isdecimal, entries)):
            found[field] = {entry: entries[entry] for entry in sorted(entries, key=int)}
        elif any(map(str.isdecimal, entries)) or ("" in entries and len(entries) > 1):
            odd = next(names[i] for entry, i in entries.items() if not entry.isdecimal())
            raise InputError(f"it is unclear whether {odd!r} is one of the {field}. Rename it")
    if successors := found.get("next_observations"):
        if odd_ones := sorted(set(successors) ^ set(found["observations"])):
            raise InputError(
                f"observations and next observations differ in the entry {odd_ones[0]}"
            )
        found["next_observations"] = {entry: successors[entry] for entry in found["observations"]}
    if unread := [name for name in names if name.strip() and role_of(name) is None]:
        log.warning("Columns that are not read: %s", ", ".join(map(repr, unread)))
    return {field: list(entries.values()) for field, entries in found.items()}


def identity_of(header: str) -> tuple[str, str]:
    """What two spellings of one column's name share."""
    return role_of(header) or ("", "_".join(re.findall(r"[^\W_]+", header.lower())))
