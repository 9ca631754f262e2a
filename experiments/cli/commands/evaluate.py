"""`qvirl evaluate`: measure a saved model again, beside what its run recorded."""

from pathlib import Path

import pandas as pd

from experiments.evaluation.report import format_reasons
from experiments.reports.figures.run_figures import draw_figures
from experiments.runs.folder import RunFolder, write_record
from experiments.runs.provenance import provenance
from experiments.runs.saved import evaluate_saved


def main(run: Path) -> None:
    """The run's own result and figures stay as they are; the new ones go in `reevaluation/`."""
    folder = RunFolder(run)
    result = folder.read_result()
    report = evaluate_saved(folder)

    output = RunFolder(run / "reevaluation")
    output.path.mkdir(exist_ok=True)
    output.write_tables(report.tables)
    draw_figures(output.figures)
    origin = provenance() | {"demonstrations_hash": result["provenance"]["demonstrations_hash"]}
    write_record(
        output.path / "metrics.json",
        {"metrics": report.metrics, "not_computed": report.not_computed, "provenance": origin},
    )

    table = pd.DataFrame({"recorded": result["metrics"], "recomputed": report.metrics}, dtype=float)
    print(table.dropna(subset="recomputed").to_string(float_format="{:.5g}".format))
    for line in format_reasons(report.not_computed):
        print(line)
    if report.answer:
        print(f"\n{report.answer}")
