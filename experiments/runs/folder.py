"""The files of a run folder, and the request that fills one."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from omegaconf import DictConfig, OmegaConf

from experiments.runs.identity import BOOKKEEPING, algorithm_name
from experiments.runs.migrations import FORMAT_VERSION, migrate, with_stable_names
from experiments.runs.spreadsheets import escaped
from qvirl import InputError
from qvirl.support.atomic import write_whole

if TYPE_CHECKING:
    import pandas as pd

UNKNOWN_PROVENANCE: dict[str, Any] = {
    **dict.fromkeys(("git_commit", "git_dirty", "demonstrations_hash")),
    **dict.fromkeys(("code_hash", "inputs_hash", "device", "platform"), "unknown"),
    **{"versions": {}, "started": ""},
}


@dataclass(frozen=True)
class JobRequest:
    """A job, as it is handed to whichever process will run it.

    `command` is what the user typed, and `shared` is the folder of a sweep's cache.
    """

    config: dict[str, Any]
    folder: Path
    command: str
    shared: Path | None = None


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def apprentice(self) -> Path:
        """Only runs up to version 0.4 have one. Since then the apprentice is part of the model."""
        return self.path / "apprentice"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint"

    @property
    def stages(self) -> Path:
        """Policies on the way to the final one, each with the simulator steps taken by then."""
        return self.path / "stages"

    @property
    def control(self) -> Path:
        return self.path / "control"

    @property
    def demonstrations(self) -> Path:
        return self.path / "demonstrations"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def history(self) -> Path:
        return self.path / "history.jsonl"

    @property
    def log(self) -> Path:
        return self.path / "run.log"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def started(self) -> Path:
        """Stands in for the result until there is one, so that a killed run is still counted."""
        return self.path / "started.json"

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    def write_config(self, config: DictConfig) -> None:
        saved = with_stable_names(OmegaConf.to_container(config, resolve=True))
        versioned = {"format_version": FORMAT_VERSION} | saved
        write_whole(self.config, yaml.safe_dump(versioned, sort_keys=False).encode())

    def read_settings(self) -> dict[str, Any]:
        """As plain data, in today's format. Text such as `${oc.env:HOME}` stays text."""
        try:
            saved = yaml.safe_load(self.config.read_bytes())
            version = saved.pop("format_version", 1)
        except (OSError, yaml.YAMLError, AttributeError, TypeError) as error:
            raise InputError(f"{self.path} is not a run folder: {error}") from error
        require_readable(version, self.path)
        return migrate({k: v for k, v in saved.items() if k not in BOOKKEEPING}, version)

    def append_history(self, row: Mapping[str, Any]) -> None:
        with self.history.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")

    def write_tables(self, tables: Mapping[str, "pd.DataFrame"]) -> None:
        for name, table in tables.items():
            self.figures.mkdir(exist_ok=True)
            text = table.map(escaped).to_csv(index=False, float_format="%.6g")
            write_whole(self.figures / f"{name}.csv", text.encode())

    def conclude(self, record: Mapping[str, Any]) -> None:
        write_record(self.result, record)
        self.started.unlink(missing_ok=True)

    def record_death(self, cause: str) -> None:
        if self.started.exists() and not self.result.exists():
            self.conclude(self.read_result() | {"error": cause})

    def read_result(self) -> dict[str, Any]:
        """A run whose record is damaged, as by a power cut, counts as failed."""
        path = self.result if self.result.exists() else self.started
        if (record := _read_record(path)) is not None:
            return record
        if not (path.exists() and self._has_own_config()):
            raise InputError(f"{self.path} is not a run folder: it has no result.json of qvirl's")
        error = f"its {path.name} is damaged"
        return unfinished_record(self.read_settings(), UNKNOWN_PROVENANCE) | {"error": error}

    def require_free_or_a_run(self) -> None:
        """A job overwrites files with common names, so it must not work among a user's own."""
        # Hydra has opened the log already.
        names = sorted(
            path.name
            for path in self.path.iterdir()
            if path != self.log and not path.name.startswith(".") and path.suffix != ".partial"
        )
        if names and not (
            any(map(_read_record, (self.result, self.started))) or self._has_own_config()
        ):
            with suppress(OSError):
                if self.log.stat().st_size == 0:
                    self.log.unlink()
            raise InputError(
                f"{self.path} is not a run folder, and holds other files, such as {names[0]}. "
                "Choose a new or empty folder."
            )

    def _has_own_config(self) -> bool:
        with suppress(InputError):
            return {"_target_", "seed", "env"} <= set(
                self.read_settings()
            ) and self.history.exists()
        return False


def unfinished_record(settings: Mapping[Any, Any], provenance: dict[str, Any]) -> dict[str, Any]:
    """What is known of a job before it has a result."""
    return {
        "status": "failed",
        "method": algorithm_name(settings),
        "env": settings["env"]["id"],
        "seed": settings["seed"],
        "metrics": dict.fromkeys(("return", "normalized_return", "fit_seconds")),
        "provenance": provenance,
    }


def _read_record(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError):
        return None
    if not isinstance(record, dict) or "format_version" not in record:
        return None
    require_readable(record["format_version"], path.parent)
    return record if {"status", "method", "metrics", "provenance"} <= set(record) else None


def require_readable(version: object, source: Path) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{source} has run format {version}, and this qvirl reads up to {FORMAT_VERSION}. "
            "Upgrade qvirl."
        )


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2, allow_nan=False)
    write_whole(path, f"{text}\n".encode())
