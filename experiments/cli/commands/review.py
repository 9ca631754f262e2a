"""`qvirl review`: a page on the given runs, or on a small study that is run for it."""

import sys
from datetime import datetime
from pathlib import Path

from experiments.cli.launch import launch
from experiments.reports.results.records import load_records
from experiments.reports.results.table import Results
from experiments.reports.review.engines import with_engine_distances
from experiments.reports.review.page import page
from experiments.reports.review.video import videos
from experiments.runs.sharing import without_home
from qvirl import InputError, QvirlError
from qvirl.support.atomic import write_whole


def main(runs: list[Path], out: Path, overrides: list[str]) -> None:
    if out.suffix != ".html":
        raise InputError(f"--out must end in .html, got {out}")
    if runs and overrides:
        raise InputError("--set is for the new study, so it cannot be combined with runs")
    out.parent.mkdir(parents=True, exist_ok=True)
    failure = None
    if not runs:
        # A folder of its own, so that no earlier result can stand in.
        name = f"review_{datetime.now():%Y-%m-%d_%H-%M-%S}"
        runs = [Path("runs", name)]
        try:
            launch("fit", ["+study=review", "launcher=joblib", *overrides, f"sweep={name}"])
        except QvirlError as error:
            failure = error
            if not any(runs[0].glob("*/config.yaml")):
                raise
    results = Results.of(with_engine_distances(load_records(runs)))
    write_whole(out, without_home(page(results, runs, videos(results.rows))).encode())
    print(f"Wrote {out}")
    if failure is not None:
        sys.exit(f"qvirl: {failure}")
