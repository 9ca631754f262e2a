"""Names that tell runs apart, so that no two with different settings share a point in a figure."""

from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from experiments.reports.results.exports import Record
from experiments.reports.results.names import OFFLINE

CASE = ["task", "size"]
UNSET = "unset"
TASK_SETTINGS = "env.", "demos.path", "demos.expert"
SIZE_SETTINGS = "demos.trajectories", "demos.transitions"
METHOD_SETTINGS = "method.", "agent."


def label_runs(records: Sequence[Record]) -> tuple[pd.DataFrame, list[str]]:
    """Label each of `records` by the settings in which it differs from the others.

    Returns:
        A table, and the usual values that variants depart from. The table has each run's `job`,
        `task` and `variant`, its `size` (the amount of demonstration) and a `rank` that orders the
        sizes. A task's `noun` is "world" if its reward was drawn at random, and only tasks of the
        same `suite` are ever pooled. `custom` has the settings that go with an environment, and so
        tell none of its runs apart.
    """
    settings = pd.DataFrame([record["settings"] for record in records]).fillna(UNSET)
    runs = pd.DataFrame(records)[["method", "env"]].astype(str)
    keys = [key for key in settings if key not in (*SIZE_SETTINGS, "env.id")]
    of_task = [key for key in keys if key.startswith(TASK_SETTINGS)]
    of_method = [key for key in keys if key.startswith(METHOD_SETTINGS)]
    shared = [key for key in keys if key not in (*of_task, *of_method, "name")]

    with_env = [key for key in shared if settings.groupby(runs["env"])[key].nunique().max() == 1]
    shared = [key for key in shared if key not in with_env]

    task, _ = _departures(settings[of_task], runs["env"], runs["env"])
    jobs = runs["method"] + settings["_target_"]
    own, usual = _departures(settings[of_method], jobs, runs["method"])
    # Offline runs are a group of their own, however many they are, with their own usual settings.
    offline = settings.get("auxiliary.offline", pd.Series("", settings.index)) == "True"
    group = (offline & ~offline.all()).map({True: OFFLINE, False: ""})
    setting, more = _departures(settings[shared], settings["_target_"] + group, runs["method"])
    labels = pd.DataFrame(
        [_size(record["settings"]) for record in records], columns=["size", "rank"]
    )
    labels["job"], labels["task"] = runs["method"], _joined(_task_names(records), task)
    world = settings.get("env.world", pd.Series(UNSET, settings.index)) != UNSET
    labels["noun"] = world.map({True: "world", False: "task"})
    labels["suite"] = settings["_target_"] + " " + labels["noun"]
    labels["variant"] = _joined(_joined(own, setting), group)
    labels["custom"], _ = _departures(settings[with_env], settings["_target_"], runs["method"])

    inputs = pd.Series([record["provenance"]["inputs_hash"][:7] for record in records])
    alike = inputs.groupby([runs["method"], labels["task"], labels["size"], labels["variant"]])
    version = ("inputs=" + inputs).where(alike.transform("nunique") > 1, "")
    labels["variant"] = _joined(labels["variant"], version)
    return labels, list(dict.fromkeys(usual + more))


def varying_settings(records: Sequence[Record]) -> list[dict[str, str]]:
    """Return, for each of `records`, the settings that vary among the runs of its method."""
    settings = pd.DataFrame(
        run["settings"] | {"inputs": run["provenance"]["inputs_hash"][:10]} for run in records
    ).fillna(UNSET)
    varies = settings.groupby([str(run["method"]) for run in records]).transform("nunique") > 1
    return [
        {str(key): value for key, value in row[varies.loc[i]].items() if value != UNSET}
        for i, row in settings.iterrows()
    ]


def spelled_out(settings: dict[str, str]) -> str:
    """Write `settings` as on the command line."""
    return " ".join(f"{name}={value}" for name, value in settings.items())


def _task_names(records: Sequence[Record]) -> pd.Series:
    """With no simulator, the file of demonstrations is the task."""
    return pd.Series(
        PurePath(run["settings"].get("demos.path", "none")).name
        if run["env"] == "none"
        else str(run["env"])
        for run in records
    )


def _departures(
    settings: pd.DataFrame, peers: pd.Series, methods: pd.Series
) -> tuple[pd.Series, list[str]]:
    """Write `key=value` wherever a run differs from most of its peers, or they have no majority."""
    labels, usual = pd.Series("", settings.index, dtype=object), []
    for _, group in settings.groupby(peers):
        for key in _telling_keys(group, methods[group.index]):
            values, name = group[key], key.removeprefix("method.").removeprefix("env.kwargs.")
            marks, counts = f"{name}=" + values, values[values != UNSET].value_counts()
            # Where a run's label names a branch, its settings there have a majority of their own.
            branch = _branch_name(key)
            optional = branch in group and branch != key and UNSET in set(group[branch])
            named = optional or UNSET not in set(values)
            if named and len(counts) > 1 and counts.iloc[0] > counts.iloc[1]:
                marks = marks.where(values != counts.index[0], "")
                usual.append(f"{name}={counts.index[0]}")
            marks = marks.where(values != UNSET, "")
            labels[group.index] = _joined(labels[group.index], marks)
    return labels, usual


def _telling_keys(group: pd.DataFrame, methods: pd.Series) -> list[str]:
    """Find the keys that vary. Of a branch that some runs lack, keep those that tell any apart."""
    varying = [key for key in group if group[key].nunique() > 1]
    keys = [key for key in varying if UNSET not in set(group[key])]

    def kinds(chosen: list[str]) -> int:
        return len(group[chosen].assign(_method=methods).drop_duplicates())

    def telling_first(key: str) -> tuple[bool, bool, bool, str]:
        return key != _branch_name(key), not key.endswith(".name"), "_target_" in key, key

    optional = sorted(set(varying) - set(keys), key=telling_first)
    for key in optional:
        if kinds([*keys, key]) > kinds(keys) or ".kwargs." in key or key == _branch_name(key):
            keys.append(key)
    return keys


def _branch_name(key: str) -> str:
    return f"{key.partition('.')[0]}.name"


def _size(settings: dict[str, str]) -> tuple[str, float]:
    """A label for the amount of demonstration, and a number that puts such labels in order."""
    trajectories, transitions = (settings.get(key, "None") for key in SIZE_SETTINGS)
    if transitions != "None":
        return f"{transitions} steps", -1 / _number(transitions)
    if trajectories != "None":
        return f"{trajectories} trajector{'y' if trajectories == '1' else 'ies'}", _number(
            trajectories
        )
    return "4/5 of the file" if "demos.path" in settings else "", float("inf")


def _number(text: str) -> float:
    """A failed run's setting may be anything."""
    return max(int(text), 1) if text.isdecimal() else 1


def _joined(first: pd.Series, second: pd.Series) -> pd.Series:
    return (first + " " + second).str.strip()
