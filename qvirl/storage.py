"""Models on disk: their structure as JSON, their arrays as safetensors, and no pickle."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from qvirl.support.atomic import write_whole
from qvirl.support.errors import InputError

# Later versions only added parts, and fields with defaults, so none needs a migration.
FORMAT_VERSION = 4
STRUCTURE_FILE = "model.json"
ARRAYS_FILE = "arrays.safetensors"

T = TypeVar("T")
_NAMES: dict[type, str] = {}


def storable(name: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass be saved. `name` and its field names are then part of the format."""

    def register(cls: type[T]) -> type[T]:
        _NAMES[cls] = name
        return cls

    return register


def is_storable(value: object) -> bool:
    return type(value) in _NAMES


def save_model(model: object, folder: str | Path) -> None:
    """Write a tree of storable dataclasses, tuples, dicts, arrays and JSON values."""
    arrays: dict[str, np.ndarray] = {}

    def encode(node: Any, path: str) -> Any:
        if isinstance(node, np.ndarray | jax.Array):
            arrays[path] = np.asarray(node, order="C")
            return {"array": path}
        if isinstance(node, tuple):
            return [encode(item, f"{path}.{i}") for i, item in enumerate(node)]
        if dataclasses.is_dataclass(node):
            names = [field.name for field in dataclasses.fields(node)]
            fields = {name: encode(getattr(node, name), f"{path}.{name}") for name in names}
            return {"type": _NAMES[type(node)], "fields": fields}
        if isinstance(node, dict):
            return {"items": {key: encode(item, f"{path}.{key}") for key, item in node.items()}}
        return node.item() if isinstance(node, np.generic) else node

    structure = json.dumps({"format_version": FORMAT_VERSION, "model": encode(model, "model")})
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / ARRAYS_FILE, safetensors.numpy.save(arrays))
    write_whole(folder / STRUCTURE_FILE, f"{structure}\n".encode())


def load_model(folder: str | Path) -> Any:
    """Read what `save_model` wrote. Only storable classes are ever built."""
    folder = Path(folder)
    try:
        structure = json.loads((folder / STRUCTURE_FILE).read_bytes())
        version, root = structure["format_version"], structure["model"]
        arrays = safetensors.numpy.load_file(folder / ARRAYS_FILE)
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(f"{folder} holds no readable model: {error}") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{folder} has model format {version}, and this qvirl reads up to "
            f"{FORMAT_VERSION}. Upgrade qvirl."
        )
    classes = {name: cls for cls, name in _NAMES.items()}

    def decode(node: Any) -> Any:
        match node:
            case {"array": path}:
                return arrays[path]
            case {"type": name, "fields": fields}:
                return classes[name](**{key: decode(value) for key, value in fields.items()})
            case {"items": items}:
                return {key: decode(value) for key, value in items.items()}
            case list():
                return tuple(decode(item) for item in node)
        return node

    try:
        return decode(root)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder} holds a model with an unknown part: {error}") from error
