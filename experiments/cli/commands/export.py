"""`qvirl export`: runs without their models, small enough to commit or to send."""

from pathlib import Path

from experiments.reports.results.exports import export
from experiments.reports.results.records import load_records, tables_of
from qvirl import InputError


def main(runs: list[Path], out: Path, tables: bool) -> None:
    """Write `runs` to the file `out`, with the `tables` behind their own figures if asked."""
    if out.suffix != ".jsonl":
        raise InputError(f"--out must end in .jsonl, got {out}")
    records = load_records(runs)
    if tables:
        records = [record | {"tables": tables_of(record)} for record in records]
    export(records, out)
    print(f"Wrote {len(records)} runs to {out}")
