"""`qvirl review`: a page on the given runs, or on a small study that is run for it."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from experiments.cli.launch import launch
from experiments.reports.results.selection import load_results
from experiments.reports.review.engines import with_engine_distances
from experiments.reports.review.page import page
from experiments.reports.review.video import videos
from experiments.runs.sharing import without_home
from qvirl import InputError, QvirlError
from qvirl.support.atomic import write_whole


def main(runs: list[Path], out: Path, overrides: list[str], **choices: Any) -> None:
    """Write the review.

    Args:
        runs: Folders with runs under them, or exports. With none, a small study is run.
        out: The HTML file.
        overrides: Settings for that study.
        choices: Which runs to show, and how to name them, as for `load_results`.
    """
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
    results = load_results(runs, **choices, measure_more=with_engine_distances)
    text = page(results, runs, videos(results.rows), _as_options(**choices))
    write_whole(out, without_home(text).encode())
    print(f"Wrote {out}")
    if failure is not None:
        sys.exit(f"qvirl: {failure}")


def _as_options(
    select: list[str], names: list[list[str]], reference: str | None, all_versions: bool
) -> list[str]:
    return [
        *(["--select", *select] if select else []),
        *(word for pair in names for word in ("--name", *pair)),
        *(["--reference", reference] if reference else []),
        *["--all-versions"] * all_versions,
    ]
