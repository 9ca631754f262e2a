"""What each column of a table, or array of an archive, holds: by its name, or as the user says."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from qvirl.support.errors import InputError

# The columns that a user names for each field.
Columns = Mapping[str, Sequence[str]]

NUMBERED = r"(_?(id|idx|index|no|num|number))?"
SINGLES = {
    "episode": rf"(episode|ep|trajectory|traj|rollout|demo){NUMBERED}",
    "step": rf"(step|timestep|time_step|t|frame){NUMBERED}",
    "time": r"time(_?stamp)?",
    "rewards": r"(next_)?rewards?|rews?|r",
    "terminated": r"(next_|is_)?(terminateds?|terminals?|terminations?)",
    "truncated": r"(next_|is_)?(truncateds?|truncations?|time_?outs?)|timelimit_truncated",
    "done": r"(is_)?dones?",
    "first": r"episode_starts?|is_first",
    "last": r"episode_terminals?|is_last",
}
FLAG_FIELDS = "terminated", "truncated", "done", "first", "last"
# The most trusted stem comes first. A word may be followed by a name, and a letter by a number.
STEMS = {
    "observations": ["observations?|obs", "states?", "s", "o"],
    "actions": ["actions?", "acts?", "a"],
}
FIELDS = *STEMS, "next_observations", *SINGLES
NEXT = r"^next_?|_next(?=_|\d|$)"
# Loggers store these about an observation or an action, and they are no part of it.
BOOKKEEPING = (
    r"(.+_)?((time_?)?stamps?|log_?(probs?|p|pi|std))(_.+|\d+)?"
    r"|(probs?|probability|logits?|entropy|mean|std|noise|value|mask|is_pad|id|idx|index)(_?\d+)?"
)
NAME_THEM = "Name the columns to read, with `columns`"


def words_of(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def in_natural_order(name: str) -> list[str | int]:
    """A sorting key that puts `demo_10` after `demo_2`."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


@lru_cache(maxsize=2**14)
def role_of(name: str) -> tuple[str, str, int] | None:
    """The field and, for a vector, the entry's number or name and the rank of its stem."""
    words = words_of(name)
    for field, pattern in SINGLES.items():
        if re.fullmatch(pattern, words):
            return field, "", len(words) == 1
    words, is_next = re.subn(NEXT, "", words, count=1)
    for field, stems in STEMS.items():
        for rank, stem in enumerate(stems):
            ending = r"_?(\d*)" if len(stem) == 1 else r"(?:_(\w+)|(\d*))"
            match = re.fullmatch(f"(?:{stem}){ending}", words)
            if match and not (is_next and field == "actions"):
                entry = "".join(filter(None, match.groups()))
                entry = str(int(entry)) if entry.isdecimal() else entry
                return "next_" * is_next + field, entry, rank
    return None


def identity_of(name: str) -> tuple[str, str]:
    """What two spellings of one column's name share."""
    role = role_of(name)
    return (role[0], role[1] or "0") if role else ("", words_of(name))


def is_header(names: Sequence[str], columns: Columns) -> bool:
    guessed = {role[0] for role in map(role_of, names) if role}
    return all(
        any(_matching(pattern, names) for pattern in columns[field])
        if field in columns
        else field in guessed
        for field in STEMS
    )


def assign_columns(
    names: Sequence[str], columns: Columns, whole_arrays: bool = False
) -> dict[str, list[str]]:
    """Each field's columns. Those that the user has not named are guessed.

    Args:
        whole_arrays: Whether one name may hold a whole field, as `actions` does in an archive.
            Others that begin like it, such as `actions_abs`, are then something else.
    """
    named: dict[str, list[str]] = {}
    for field, patterns in columns.items():
        if absent := [pattern for pattern in patterns if not _matching(pattern, names)]:
            raise InputError(f"{absent[0]!r}, named as {field}, is not among {list(names)}")
        found = (name for pattern in patterns for name in _matching(pattern, names))
        named[field] = list(dict.fromkeys(found))
    taken = {name for chosen in named.values() for name in chosen}
    free = [name for name in names if name not in taken]
    candidates = defaultdict(list)
    for name in free:
        if (role := role_of(name)) and role[0] not in (*named, "next_observations"):
            candidates[role[0]].append(name)
    fields = named | {k: _guess(k, found, whole_arrays) for k, found in candidates.items()}
    if missing := [field for field in STEMS if not fields.get(field)]:
        raise InputError(f"it lacks {missing}; its keys are {sorted(names)}. {NAME_THEM}")
    if "next_observations" not in named:
        fields["next_observations"] = _successors(fields["observations"], names, free)
    if twice := [name for chosen in fields.values() for name in chosen if names.count(name) > 1]:
        raise InputError(f"two columns are named {twice[0]!r}")
    return {field: chosen for field, chosen in fields.items() if chosen}


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    if pattern in names:
        return [pattern]
    return sorted((name for name in names if fnmatchcase(name, pattern)), key=in_natural_order)


def _guess(field: str, names: list[str], whole_arrays: bool) -> list[str]:
    """Numbered entries are in their numbers' order, and named ones as found."""
    if field in FLAG_FIELDS:
        return names  # They are checked against each other when they are read.
    roles = {name: role for name in names if (role := role_of(name))}
    roles = {
        k: role for k, role in roles.items() if not re.fullmatch(BOOKKEEPING, role[1])
    } or roles
    best = min(rank for _, _, rank in roles.values())
    entries = {name: entry for name, (_, entry, rank) in roles.items() if rank == best}
    if whole_arrays and "" in entries.values():
        return [max((name for name in entries if not entries[name]), key=len)]
    rivals = roles if field in STEMS and not whole_arrays else entries
    seen: dict[str, str] = {}
    for name in rivals:
        if (first := seen.setdefault(roles[name][1], name)) != name:
            raise InputError(f"{first!r} and {name!r} name the same thing. {NAME_THEM}")
    if all(map(str.isdecimal, entries.values())):
        return sorted(entries, key=lambda name: int(entries[name]))
    if len(entries) > 1 and any(not entry or entry.isdecimal() for entry in entries.values()):
        odd = max((k for k in entries if not entries[k].isdecimal()), key=entries.__getitem__)
        raise InputError(f"it is unclear whether {odd!r} is one of the {field}. {NAME_THEM}")
    return list(entries)


def _successors(observations: list[str], names: Sequence[str], free: list[str]) -> list[str]:
    """The column that adds `next` to each observation's name, if there are any."""
    unobserved = set(map(words_of, names)) - set(map(words_of, observations))
    later = {}
    for name in free:
        words, is_next = re.subn(NEXT, "", words_of(name), count=1)
        if is_next and words not in unobserved:
            later[identity_of(words)] = name
    found = [later.get(identity_of(name)) for name in observations]
    unpaired = [name for name, match in zip(observations, found, strict=True) if match is None]
    if unpaired and len(unpaired) < len(found):
        raise InputError(
            f"{unpaired[0]!r} has no next observation, although others do. {NAME_THEM}"
        )
    return [name for name in found if name is not None]
