"""The files of a run folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from omegaconf import DictConfig, OmegaConf

from experiments.runs.identity import BOOKKEEPING
from experiments.runs.migrations import FORMAT_VERSION, migrate, with_stable_names
from qvirl import InputError
from qvirl.support.atomic import write_whole

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def apprentice(self) -> Path:
        return self.path / "apprentice"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint"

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
            table.to_csv(self.figures / f"{name}.csv", index=False, float_format="%.6g")

    def conclude(self, record: Mapping[str, Any]) -> None:
        write_record(self.result, record)
        self.started.unlink(missing_ok=True)

    def record_death(self, cause: str) -> None:
        if self.started.exists() and not self.result.exists():
            self.conclude(self.read_result() | {"error": cause})

    def read_result(self) -> dict[str, Any]:
        try:
            result = json.loads(
                (self.result if self.result.exists() else self.started).read_bytes()
            )
            version = result["format_version"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path} is not a run folder: {error}") from error
        require_readable(version, self.path)
        return result


def require_readable(version: object, source: Path) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{source} has run format {version}, and this qvirl reads up to {FORMAT_VERSION}. "
            "Upgrade qvirl."
        )


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2, allow_nan=False)
    write_whole(path, f"{text}\n".encode())
