"""`qvirl export`: runs without their models, small enough to commit or to send."""

from pathlib import Path

from experiments.results.records import export, load_records
from qvirl import InputError


def main(runs: list[Path], out: Path) -> None:
    if out.suffix != ".jsonl":
        raise InputError(f"--out must end in .jsonl, got {out}")
    export(records := load_records(runs), out)
    print(f"Wrote {len(records)} runs to {out}")
