"""`qvirl figures`: PDFs at the text's width, with previews, tables and the numbers behind them."""

import re
from pathlib import Path

import pandas as pd

from experiments.reports.figures import latex
from experiments.reports.figures.catalogue import all_charts
from experiments.reports.figures.chart import Chart
from experiments.reports.figures.comparisons import DOTS
from experiments.reports.figures.drawing import looks_of, render
from experiments.reports.figures.panels import Looks
from experiments.reports.figures.run_figures import FIGURES, save_figure
from experiments.reports.figures.spreadsheets import write_csv
from experiments.reports.figures.style import TEXT_WIDTH
from experiments.reports.figures.tables import cells_of
from experiments.reports.results.records import load_records
from experiments.reports.results.run_tables import parse, tables_of
from experiments.reports.results.table import Results
from qvirl import InputError

RUN_COLUMNS = "panel", "series", "x", "task", "size", "seed", "finished", "value", "fit_seconds"
NARROWEST, WIDEST = 2.5, 20.0


def main(runs: list[Path], out: Path | None, only: list[str], width: float | None) -> None:
    width = TEXT_WIDTH if width is None else width
    if not NARROWEST <= width <= WIDEST:
        raise InputError(f"--width is in inches, from {NARROWEST:g} to {WIDEST:g}; got {width:g}")
    results = Results.of(load_records(runs))
    charts, own = all_charts(results, only), _own_tables(results, only)
    names = [*(chart.name for chart in charts), *dict.fromkeys(path.stem for path in own)]
    if unknown := [name for name in only if name not in names]:
        raise InputError(
            f"these runs have no figure or metric {unknown[0]}. Figures: {', '.join(names)}. "
            f"Metrics: {', '.join(sorted(results.metric_names))}"
        )
    if not names:
        raise InputError("no run has finished with a metric that the usual figures show")
    out = out or Path("figures", runs[0].resolve().name.removesuffix(".jsonl"))
    for path, table in own.items():
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        save_figure(parse(table), out / path, width)
        print(f"{out / path}.pdf")
    if chosen := [chart for chart in charts if not only or chart.name in only]:
        _write_charts(chosen, looks_of(results, charts), width, out)


def _own_tables(results: Results, only: list[str]) -> dict[Path, str]:
    """Of single runs' figures. A folder has its own already, so they must be asked for."""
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
    words = *row[["job", "variant", "task", "size"]], f"seed{row['seed']}"
    return re.sub(r"[^\w=]+", "-", "_".join(word.rstrip(".") for word in words if word))


def _write_charts(charts: list[Chart], looks: Looks, width: float, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    tables = []
    for chart in charts:
        for kind, content in zip(
            ("pdf", "png"), render(chart, looks, width, "pdf", "png"), strict=True
        ):
            (out / f"{chart.name}.{kind}").write_bytes(content)
        by_seed = chart.runs.filter(RUN_COLUMNS)
        if (cells := cells_of(chart)) is None:
            write_csv(by_seed, out / f"{chart.name}.csv")
        else:
            write_csv(chart.points, out / f"{chart.name}.csv")
            write_csv(by_seed, out / f"{chart.name}_seeds.csv")
            table = latex.booktabs(cells, chart.note.replace(DOTS, ""))
            (out / f"{chart.name}.tex").write_text(table, encoding="utf-8")
            tables.append(chart.name)
        print(f"{out / chart.name}.pdf  {chart.title}")
    document = latex.preview([chart.name for chart in charts], tables, width)
    (out / "preview.tex").write_text(document, encoding="utf-8")
