"""Opening saved models of any method."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

import baselines
import qvirl
from qvirl.storage import load_model


def load_models(*folders: Path) -> list[Any]:
    """A class can be loaded once its module has been imported, so all of the project's are."""
    for package in qvirl, baselines:
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    importlib.import_module("experiments.tasks.data.demonstrations")
    return [load_model(folder) for folder in folders]
