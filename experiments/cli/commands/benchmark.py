"""`qvirl benchmark`: speeds, which mean something only on a quiet machine."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from experiments.jobs.benchmarks.agents import a3c_table, off_policy_table
from experiments.jobs.benchmarks.engines import engine_table
from experiments.jobs.benchmarks.fits import fit_table
from experiments.jobs.benchmarks.peer import peer_table
from experiments.jobs.benchmarks.queries import query_table

TABLES: dict[str, tuple[str, Callable[..., pd.DataFrame]]] = {
    "fit": ("A whole fit to one trajectory", fit_table),
    "peer": ("Imitating one HalfCheetah trajectory", peer_table),
    "qvirl": ("QVIRL, by task and transitions", partial(engine_table, "qvirl")),
    "valuewalk": ("ValueWalk, by task and transitions", partial(engine_table, "valuewalk")),
    "off_policy": ("Steps a second", off_policy_table),
    "a3c": ("Steps a second", a3c_table),
    "queries": ("CPU time of a call", query_table),
}


def main(subject: str, **options: Any) -> None:
    title, table = TABLES[subject]
    print(title, table(**options).to_string(float_format="{:.4g}".format, na_rep=""), sep="\n")
