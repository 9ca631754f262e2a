"""What the runs show, in sentences that are computed from them."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from experiments.reports.figures.comparisons import reward_agreement
from experiments.reports.figures.tables import PLUS_MINUS, number
from experiments.reports.results.intervals import mean_interval
from experiments.reports.results.labels import CASE
from experiments.reports.results.table import Results

LEVEL = 0.9
# Coverage that is further than this from its level is called too narrow or too wide.
COVERAGE_SLACK = 0.05


class Finding(NamedTuple):
    topic: str
    statements: list[str]


def findings(results: Results) -> list[Finding]:
    returns = results.metric("normalized_return")
    topics = {
        "Runs": _completion(results),
        "Against the exact posterior": _exactness(results),
        "QVIRL against ValueWalk": _engines(results),
        "Return, where random actions score 0 and the demonstrator 1": _ranking(returns),
        "Return": _ranking(results.metric("return").query("task not in @returns.task")),
        "Held-out log likelihood": _ranking(results.metric("log_likelihood")),
        f"What {LEVEL:.0%} intervals cover": _coverage(results),
        "Rank agreement with the true reward": (
            line for chart in reward_agreement(results) for line in _ranking(chart.runs)
        ),
    }
    found = (Finding(topic, list(lines)) for topic, lines in topics.items())
    return [finding for finding in found if finding.statements]


def _completion(results: Results) -> Iterator[str]:
    lost = {id(record) for record in results.rows.query("not finished")["record"]}
    yield f"{len(results.records) - len(lost)} of {len(results.records)} runs finished."
    if len(r_hats := results.metric("r_hat")["value"].dropna()):
        yield f"The worst R-hat of {len(r_hats)} sampler runs is {r_hats.max():.3f}."
    if dirty := sum(bool(record["provenance"]["git_dirty"]) for record in results.records):
        yield f"{dirty} runs were made with uncommitted changes to the code."


def _ranking(rows: pd.DataFrame) -> Iterator[str]:
    """A lead is clear if the 95% interval of the difference, paired by seed, excludes zero."""
    for case, cell in rows.dropna(subset="value").groupby(CASE, sort=False):
        by_seed = cell.pivot(index="seed", columns="series", values="value")
        best, *others = by_seed.mean().sort_values(ascending=False, kind="stable").index
        sentences = [
            f"{_where(case)}: {best} {_mean(by_seed[best])}{' is highest' * bool(others)}."
        ]
        verdicts: dict[str, list[str]] = {}
        for other in others:
            low = mean_interval(by_seed[best] - by_seed[other]).low
            verdict = "Clearly behind" if low > 0 else "Within noise of it"
            verdict = "Too few shared seeds to compare" if pd.isna(low) else verdict
            verdicts.setdefault(verdict, []).append(f"{other} {_mean(by_seed[other])}")
        sentences += [f"{verdict}: {'; '.join(names)}." for verdict, names in verdicts.items()]
        yield " ".join(sentences)


def _exactness(results: Results) -> Iterator[str]:
    for quantity in "reward", "best_action":
        yield from _distances(results, quantity, "mean_error", "sd_ratio", "the exact one")


def _engines(results: Results) -> Iterator[str]:
    for quantity in "reward", "best_action":
        yield from _distances(
            results, quantity, "shift", "width", "ValueWalk's", ("valuewalk", "prior")
        )


def _distances(
    results: Results, quantity: str, gap: str, ratio: str, other: str, skip: tuple[str, ...] = ()
) -> Iterator[str]:
    rows = results.metric(f"{quantity}_{gap}").dropna(subset="value")
    for (*case, series), cell in rows[~rows["method"].isin(skip)].groupby([*CASE, "series"]):
        ratios = cell["metrics"].map(lambda metrics: metrics[f"{quantity}_{ratio}"])
        yield (
            f"{_where(case)}: {series}'s mean {quantity.replace('_', ' ')} is "
            f"{_mean(cell['value'])} sd from {other}, and its sd is {_mean(ratios)} times as large."
        )


def _coverage(results: Results) -> Iterator[str]:
    shares = results.lines("calibration").query("x == @LEVEL")
    for (*case, quantity), cell in shares.groupby([*CASE, "quantity"], sort=False):
        parts = []
        for series, values in cell.groupby("series")["value"]:
            mean, low, high = mean_interval(values)
            narrow = mean < LEVEL - COVERAGE_SLACK and high < LEVEL
            wide = mean > LEVEL + COVERAGE_SLACK and low > LEVEL
            verdict = " (too narrow)" if narrow else " (too wide)" if wide else ""
            parts.append(f"{series} {_mean(values)}{verdict}")
        yield f"{_where(case)}, {quantity}: {'; '.join(parts)}."


def _mean(values: pd.Series) -> str:
    mean, _, high = mean_interval(values)
    return number(mean) + (
        " (one seed)" if pd.isna(high) else f" {PLUS_MINUS} {number(high - mean)}"
    )


def _where(case: tuple[str, ...] | list[str]) -> str:
    return ", ".join(filter(None, case))
