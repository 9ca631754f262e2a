"""`qvirl figures`: PDFs at the text's width, with captions, tables and the numbers behind them."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.reports import latex
from experiments.reports.figures.catalogue import all_charts
from experiments.reports.figures.chart import Chart
from experiments.reports.figures.drawing import render
from experiments.reports.figures.run_figures import FIGURES, save_figure
from experiments.reports.figures.style import TEXT_WIDTH
from experiments.reports.results.records import parse, tables_of
from experiments.reports.results.selection import load_results, suggestion
from experiments.reports.results.table import Results
from experiments.reports.tables import write_csv
from qvirl import InputError

POINT_COLUMNS = "group", "panel", "series", "x", "estimate", "low", "high", "seeds", "runs"
RUN_COLUMNS = "group", "panel", "series", "x", "label", "task", "size", "seed", "finished", "value"
NARROWEST, WIDEST = 2.5, 20.0


def main(
    runs: list[Path], out: Path | None, only: list[str], width: float | None, **choices: Any
) -> None:
    """Write the figures of `runs` to the folder `out`.

    Args:
        runs: Folders with runs under them, or exports.
        out: By default, `figures/` followed by the name of the first of `runs`.
        only: The figures or metrics to draw. By default, all the usual figures.
        width: The text's width in inches.
        choices: Which runs to show, and how to name them, as for `load_results`.
    """
    width = TEXT_WIDTH if width is None else width
    if not NARROWEST <= width <= WIDEST:
        raise InputError(f"--width is in inches, from {NARROWEST:g} to {WIDEST:g}; got {width:g}")
    results = load_results(runs, **choices)
    charts, own = all_charts(results, only), _own_tables(results, only)
    names = {*(chart.name for chart in charts), *(path.stem for path in own)}
    if unknown := [name for name in only if name not in names]:
        hint = suggestion(unknown[0], names | results.metric_names - {unknown[0]})
        raise InputError(f"these runs have no figure or metric {unknown[0]}. {hint}")
    if not names:
        raise InputError("no run has finished with a metric to draw")
    out = out or Path("figures", runs[0].resolve().name.removesuffix(".jsonl"))
    out.mkdir(parents=True, exist_ok=True)
    for path, table in own.items():
        (out / path).parent.mkdir(exist_ok=True)
        save_figure(parse(table), out / path, width)
        print(f"{out / path}.pdf")
    if chosen := [chart for chart in charts if not only or chart.name in only]:
        files = [_write_chart(chart, results, width, out) for chart in chosen]
        (out / "preview.tex").write_text(latex.preview(files, width), encoding="utf-8")
    if note := results.history_note():
        print(note)


def _own_tables(results: Results, only: list[str]) -> dict[Path, str]:
    """Find the tables of single runs' figures. A run folder has its own, so they are optional."""
    wanted = FIGURES.keys() & set(only or FIGURES)
    one_row_a_run = results.rows[~results.rows["record"].map(id).duplicated()]
    return {
        Path(_folder_name(row), name): table
        for _, row in one_row_a_run.iterrows()
        if wanted and (only or "tables" in row["record"])
        for name, table in tables_of(row["record"]).items()
        if name in wanted
    }


def _folder_name(row: pd.Series) -> str:
    size = re.sub("trajector(y|ies)", "traj", row["size"])
    words = *row[["job", "variant", "task_label"]], size, f"seed{row['seed']}"
    return re.sub(r"[^\w=]+", "-", "_".join(filter(None, words)))


def _write_chart(chart: Chart, results: Results, width: float, out: Path) -> list[str]:
    """Write a chart's pages, numbers and table, and return the names of its LaTeX files."""
    sources = {}
    for page, (pdf, png) in enumerate(render(chart, results, width, "pdf", "png"), 1):
        name = chart.name if page == 1 else f"{chart.name}_{page}"
        (out / f"{name}.pdf").write_bytes(pdf)
        (out / f"{name}.png").write_bytes(png)
        title = chart.title + " (continued)" * (page > 1)
        sources[f"{name}_figure.tex"] = latex.figure(name, title, chart.caption)
        print(f"{out / name}.pdf  {title}")
    by_seed = chart.runs.filter(RUN_COLUMNS)
    if "estimate" in chart.points:
        write_csv(chart.points.filter(POINT_COLUMNS), out / f"{chart.name}.csv")
        write_csv(by_seed, out / f"{chart.name}_seeds.csv")
    else:
        write_csv(by_seed, out / f"{chart.name}.csv")
    if chart.table is not None:
        sources[f"{chart.name}.tex"] = latex.booktabs(chart.table, chart.table_note)
    for name, source in sources.items():
        (out / name).write_text(source, encoding="utf-8")
    return list(sources)
