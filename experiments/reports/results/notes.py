"""The words under a figure that say which runs it shows."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import pandas as pd

from experiments.reports.results.labels import CASE

# The series, the task and the size.
Cell = tuple[str, str, str]


def seed_note(rows: pd.DataFrame, usual_settings: Sequence[str]) -> str:
    runs = rows.drop_duplicates(["series", *CASE, "seed"])
    cells = runs.groupby(["series", *CASE], sort=False)
    seeds = cells["seed"].agg(describe_seeds)
    usual = seeds.mode().iloc[0]
    notes = [usual.capitalize()]
    for text, odd in seeds[seeds != usual].groupby(seeds):
        notes.append(f"{_which(list(odd.index), list(seeds.index))}: {text}")
    for (series, *case), finished in cells["finished"]:
        if not finished.all():
            where = ", ".join(filter(None, case))
            notes.append(f"{series} on {where}: {finished.sum()} of {len(finished)} finished")
    customs = runs.loc[runs["custom"] != "", ["env", "custom"]].drop_duplicates()
    notes += [f"{env} has {custom}" for env, custom in customs.to_numpy()]
    if (versions := runs["code"].nunique()) > 1:
        notes.append(f"The runs come from {versions} versions of the code")
    if runs["variant"].any() and usual_settings:
        notes.append(f"Unless marked, {', '.join(usual_settings)}")
    return ". ".join(notes) + "."


def describe_seeds(seeds: Sequence[Any]) -> str:
    whole = sorted({seed for seed in seeds if isinstance(seed, int)})
    spans = [[s for _, s in run] for _, run in groupby(enumerate(whole), lambda x: x[1] - x[0])]
    parts = [f"{s[0]} to {s[-1]}" if len(s) > 2 else ", ".join(map(str, s)) for s in spans]
    parts += sorted({str(seed) for seed in seeds if not isinstance(seed, int)})
    return f"seed{'s' * (len(set(seeds)) > 1)} {', '.join(parts)}"


def _which(cells: list[Cell], every: list[Cell]) -> str:
    """By task, series or size alone wherever all of its cells are meant, and the rest in full."""
    names: list[str] = []
    unnamed, others = cells, set(every) - set(cells)
    for parts in [1], [0], [2], [0, 1], [0, 2], [1, 2], [0, 1, 2]:
        name_of = {cell: ", ".join(cell[i] for i in parts) for cell in every}
        mixed = {name_of[cell] for cell in others}
        names += [name_of[cell] for cell in unnamed if name_of[cell] not in mixed]
        unnamed = [cell for cell in unnamed if name_of[cell] in mixed]
    return "; ".join(name.strip(", ") for name in dict.fromkeys(names))
