"""A job as it is handed to whichever process will run it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Order:
    """`command` is what the user typed, and `shared` the cache of a sweep's jobs."""

    config: dict[str, Any]
    folder: Path
    command: str
    shared: Path | None = None

    def carry_out(self) -> str | None:
        """Why the job failed, if it did."""
        # Imported late, so that help, mistyped settings and a sweep's parent need no JAX.
        from experiments.runs.lifecycle import execute

        return execute(self)
