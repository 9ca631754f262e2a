"""`qvirl tuned`: each method's best trial in a tuning study, by one criterion for all."""

from pathlib import Path

import pandas as pd

from experiments.reports.results.exports import Record
from experiments.reports.results.labels import spelled_out, varying_settings
from experiments.reports.results.records import load_records
from qvirl import InputError

# Lower is better. Every method has it, and no true reward goes into it.
CRITERION = "occupancy_distance"
SHOWN_BESIDE = "normalized_return"


def main(runs: Path) -> None:
    """Print the trials of the tuning study in the folder `runs`, and mark the winners."""
    print(rank_trials(load_records([runs])).to_string(float_format="{:.3f}".format, na_rep="-"))


def rank_trials(records: list[Record]) -> pd.DataFrame:
    """Average `records` over tasks and seeds. A trial with a failed run cannot be chosen."""
    rows = []
    for run, settings in zip(records, varying_settings(records), strict=True):
        tuned = {k: v for k, v in settings.items() if k.startswith(("method.", "apprentice."))}
        others = {k: v for k, v in settings.items() if k not in tuned}
        case = spelled_out({"env.id": run["env"], **others, "seed": run["seed"]})
        scores = {name: run["metrics"].get(name) for name in (CRITERION, SHOWN_BESIDE)}
        rows.append({"method": run["method"], "trial": spelled_out(tuned), "case": case} | scores)
    table = pd.DataFrame(rows).astype({CRITERION: float, SHOWN_BESIDE: float})
    _require_fair(table)
    by_trial = table.groupby(["method", "trial"])[[CRITERION, SHOWN_BESIDE]]
    means = by_trial.agg(lambda scores: scores.mean(skipna=False))
    if means[CRITERION].isna().all():
        raise InputError(f"no trial has an {CRITERION} for all of its runs")
    best = means[CRITERION].dropna().groupby("method").idxmin()
    return means.assign(chosen=["yes" if trial in set(best) else "" for trial in means.index])


def _require_fair(table: pd.DataFrame) -> None:
    counts = table.groupby("method")["trial"].nunique()
    if counts.nunique() > 1:
        raise InputError(f"the methods have different numbers of trials: {counts.to_dict()}")
    for (method, trial), cases in table.groupby(["method", "trial"])["case"]:
        if missing := sorted(set(table["case"]) - set(cases)):
            raise InputError(
                f"{method} with {trial or 'its one trial'} has no run for {missing[0]}"
            )
