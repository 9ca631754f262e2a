"""`qvirl figures`: PDFs at the text's width, with previews, tables and the numbers behind them."""

from pathlib import Path

from experiments.figures import latex
from experiments.figures.catalogue import all_charts
from experiments.figures.comparisons import DOTS
from experiments.figures.drawing import looks_of, render
from experiments.figures.spreadsheets import write_csv
from experiments.figures.tables import cells_of
from experiments.results.records import load_records
from experiments.results.table import Results
from qvirl import InputError

RUN_COLUMNS = "panel", "series", "x", "task", "size", "seed", "finished", "value", "fit_seconds"
NARROWEST, WIDEST = 2.5, 20.0


def main(runs: list[Path], out: Path | None, only: list[str], width: float) -> None:
    if not NARROWEST <= width <= WIDEST:
        raise InputError(f"--width is in inches, from {NARROWEST:g} to {WIDEST:g}; got {width:g}")
    results = Results.of(load_records(runs))
    charts = all_charts(results, only)
    names, looks = [chart.name for chart in charts], looks_of(results, charts)
    if unknown := [name for name in only if name not in names]:
        raise InputError(
            f"these runs have no figure or metric {unknown[0]}. Figures: {', '.join(names)}. "
            f"Metrics: {', '.join(sorted(results.metric_names))}"
        )
    if not charts:
        raise InputError("no run has finished with a metric that the usual figures show")
    out = out or Path("figures", runs[0].resolve().name.removesuffix(".jsonl"))
    out.mkdir(parents=True, exist_ok=True)
    charts, tables = [chart for chart in charts if not only or chart.name in only], []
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
