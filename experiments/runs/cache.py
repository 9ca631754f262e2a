"""What several jobs of a sweep need is computed by the first, while the others wait."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from omegaconf import DictConfig

from experiments.runs.identity import fingerprint
from qvirl import InputError
from qvirl.storage import load_model, save_model

log = logging.getLogger(__name__)

Model = TypeVar("Model")


@dataclass(frozen=True)
class SharedCache:
    """With no folder, as in a single run, nothing is kept."""

    folder: Path | None
    settings: dict[str, Any]

    def fetch(self, name: str, depends_on: Sequence[str], compute: Callable[[], Model]) -> Model:
        """The entry is named by the given settings, the files that they name, and the code."""
        if self.folder is None:
            return compute()
        key = fingerprint(DictConfig({group: self.settings[group] for group in depends_on}))
        entry = self.folder / f"{name}-{key[:20]}"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            with suppress(InputError):  # It is missing, or its writer was killed.
                model = load_model(entry)
                log.info("Took the %s from the sweep's cache", name)
                return model
            save_model(model := compute(), entry)
            return model


NO_CACHE = SharedCache(None, {})
