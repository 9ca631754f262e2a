"""`qvirl summary`: the methods side by side, in the terminal or as a Markdown table."""

import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.reports import tables
from experiments.reports.results import estimates
from experiments.reports.results.intervals import mean_interval
from experiments.reports.results.labels import spelled_out, varying_settings
from experiments.reports.results.selection import load_results, require_metrics
from experiments.reports.results.table import Results, where
from qvirl import InputError

HEADER_WIDTH, MOST_COLUMNS = 13, 7


def main(
    runs: list[Path],
    csv: Path | None,
    metrics: list[str],
    pooled: bool,
    differences: bool,
    markdown: bool,
    every_seed: bool,
    **choices: Any,
) -> None:
    """Print a table of `runs`.

    Args:
        runs: Folders with runs under them, or exports.
        csv: A file to which every run's metrics are also written.
        metrics: The metrics to show. By default, the main ones.
        pooled: Pool the tasks.
        differences: Show the reference method's score minus each other method's.
        markdown: Print one Markdown table, and nothing else.
        every_seed: Print every metric of every seed instead.
        choices: Which runs to show, and how to name them, as for `load_results`.
    """
    if every_seed and (metrics or pooled or differences or markdown):
        raise InputError("--every-seed lists everything, so it takes no option that shapes a table")
    results = load_results(runs, **choices)
    require_metrics(results, metrics)
    if csv is not None:
        tables.write_csv(_every_run(results), csv, digits=4)
    if every_seed or not (results.metric_names or markdown):
        print(_seed_by_seed(results))
        return
    metrics = list(dict.fromkeys(metrics)) or _usual_metrics(results)
    compare = estimates.pooled if pooled else estimates.by_task
    comparisons = [each for metric in metrics for each in compare(results, metric)]
    if differences:
        points = estimates.differences(comparisons, results.reference)
    else:
        points = estimates.estimates(comparisons)
    if points.empty:
        raise InputError("there is nothing to compare: no two methods, or no metric that pools")
    points = tables.in_order(points, results)
    if markdown:
        print(_markdown(points, metrics, results.reference if differences else None))
        return
    print(_terminal(points, metrics))
    notes = [
        f"Each value is {results.reference} minus the named method." * differences,
        estimates.method_note(comparisons),
        results.seed_note(results.rows),
        results.history_note(),
    ]
    print("\n".join(filter(None, notes)))


def describe(results: list[dict[str, Any]]) -> str:
    """List each metric's mean, its 95% t interval and its value for every finished seed.

    Args:
        results: Runs that differ only in their `seed`, each with a `status` and `metrics`.
    """
    finished = {run["seed"]: run["metrics"] for run in results if run["status"] == "finished"}
    headline = f"{len(finished)} of {len({run['seed'] for run in results})} seeds finished"
    if not finished:
        return headline
    table = pd.DataFrame(finished, dtype=float).sort_index(axis=1).dropna(how="all")
    means = pd.DataFrame(map(mean_interval, table.to_numpy()), table.index)
    summary = pd.DataFrame({"mean": means["estimate"], "+-": means["high"] - means["estimate"]})
    whole = summary.join(table.add_prefix("seed "))
    return f"{headline}\n{whole.to_string(float_format='{:.4g}'.format, na_rep='-')}"


def _usual_metrics(results: Results) -> list[str]:
    """A job of several methods measures only what its study asks, so all of that is shown."""
    studies = results.rows[results.rows["job"] != results.rows["method"]]
    own = {name for metrics in studies["metrics"] for name in metrics} - {"finished"}
    main = tables.main_metrics(results)
    return [*main, *sorted(own - set(main))] or sorted(results.metric_names)


def _terminal(points: pd.DataFrame, metrics: list[str]) -> str:
    cells = points.assign(cell=[tables.cell(point, "+-") for point in points.itertuples()])
    parts = []
    for case, rows in cells.groupby("where", sort=False):
        table = tables.side_by_side(rows, "where", metrics).droplevel(0).replace("", "-")
        if table.shape[1] > max(MOST_COLUMNS, len(table)):
            table = table.T
        # Each header is folded over several lines, which end together.
        headers = [textwrap.wrap(title, HEADER_WIDTH, break_long_words=False) for title in table]
        depth = max(map(len, headers))
        table.columns = pd.MultiIndex.from_tuples((*[""] * depth, *h)[-depth:] for h in headers)
        parts.append(f"{case}\n{table.rename_axis(index=None).to_string(sparsify=False)}\n")
    return "\n".join(parts)


def _markdown(points: pd.DataFrame, metrics: list[str], reference: str | None) -> str:
    """Give several metrics a column each. One metric is tabulated by task and method."""
    clear = (points["low"] > 0) | (points["high"] < 0)
    texts = pd.Series([tables.cell(point) for point in points.itertuples()])
    points = points.assign(cell=texts.mask(clear & bool(reference), "**" + texts + "**"))
    tasks, sizes = points["task"].nunique(), points["size"].nunique()
    method = f"{reference} minus" if reference else "Method"
    if len(metrics) > 1 or tasks == 1:
        groups = "size" if tasks == 1 else "task" if sizes == 1 else "where"
        table = tables.side_by_side(points, groups, metrics)
        headers = ["From" if tasks == 1 else "Task", method, *table]
    elif tasks <= tables.MOST_COLUMNS:
        table = tables.tabulate(points, "size", "task")
        headers = ["From", method, *table]
    else:
        turned = points.assign(series=points["task"], method=points["series"])
        table = tables.tabulate(turned, "size", "method")
        headers = ["From", "Task", *(f"{method} {name}" if reference else name for name in table)]
    rows = [[*map(tables.escape_markdown, names), *cells] for names, cells in table.iterrows()]
    # A first column that says the same in every row is left to the text around the table.
    start = int(table.index.get_level_values(0).nunique() == 1)
    headers = list(map(tables.escape_markdown, headers))
    return tables.markdown(headers[start:], [row[start:] for row in rows])


def _seed_by_seed(results: Results) -> str:
    rows = results.rows.assign(status=results.rows["finished"].map({True: "finished"}))
    groups = rows.groupby(["task", "size", "series"], sort=False)
    return "\n\n".join(
        f"{series} on {where(task, size)}\n{describe(runs.to_dict('records'))}"
        for (task, size, series), runs in groups
    )


def _every_run(results: Results) -> pd.DataFrame:
    """Tabulate each method of each run. Its `group` has the settings that tell it from the rest."""
    rows = []
    for run, settings in zip(results.records, varying_settings(results.records), strict=True):
        by_method: dict[str, dict[str, float]] = {}
        for name, value in run["metrics"].items():
            method, _, metric = name.rpartition("/")
            if value is not None:
                by_method.setdefault(method or run["method"], {})[metric] = value
        group = spelled_out({"method": run["method"], "env.id": run["env"]} | settings)
        about = {"group": group, "seed": run["seed"], "status": run["status"]}
        for method, metrics in (by_method or {run["method"]: {}}).items():
            rows.append(about | {"method": method} | metrics)
    return pd.DataFrame(rows)
