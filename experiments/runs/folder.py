"""The files of a run folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omegaconf import DictConfig, OmegaConf

from qvirl import InputError
from qvirl.support.atomic import write_whole

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1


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

    def write_config(self, config: DictConfig) -> None:
        write_whole(self.path / "config.yaml", OmegaConf.to_yaml(config, resolve=True).encode())

    def read_config(self) -> DictConfig:
        return DictConfig(OmegaConf.load(self.path / "config.yaml"))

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
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self.path} has run format {version}, and this qvirl reads {FORMAT_VERSION}. "
                "Upgrade qvirl."
            )
        return result


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2, allow_nan=False)
    write_whole(path, f"{text}\n".encode())
