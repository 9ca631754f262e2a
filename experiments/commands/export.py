"""`qvirl export`: runs without their models, small enough to commit or to send."""

from pathlib import Path

from experiments.results.exports import export
from experiments.results.records import load_records
from experiments.results.run_tables import tables_of
from qvirl import InputError


def main(runs: list[Path], out: Path, tables: bool) -> None:
    if out.suffix != ".jsonl":
        raise InputError(f"--out must end in .jsonl, got {out}")
    records = load_records(runs)
    if tables:
        records = [record | {"tables": tables_of(record)} for record in records]
    export(records, out)
    print(f"Wrote {len(records)} runs to {out}")
