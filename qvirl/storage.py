"""Models on disk: their structure as JSON, their arrays as safetensors, and no pickle.

A saved model is data. It names its parts by the names given to `storable`, never by import path,
so reading one builds only classes that were registered for the purpose.
"""

import dataclasses
import functools
import hashlib
import importlib
import json
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from qvirl.support.atomic import write_whole
from qvirl.support.errors import InputError

FORMAT_VERSION = 5
STRUCTURE_FILE = "model.json"
ARRAYS_FILE = "arrays.safetensors"
# Installed packages that define storable classes declare themselves under this entry point.
ENTRY_POINTS = "qvirl.storable"

T = TypeVar("T")
Builder = TypeVar("Builder", bound=Callable[..., Any])

_NAMES: dict[type, str] = {}
_MIGRATIONS: dict[str, dict[int, Callable[..., Any]]] = defaultdict(dict)


def storable(name: str) -> Callable[[type[T]], type[T]]:
    """Let a dataclass be saved.

    Args:
        name: What files call the class. It and the class's field names are part of the format.
    """

    def register(cls: type[T]) -> type[T]:
        _NAMES[cls] = name
        return cls

    return register


def migration(name: str, *, before: int) -> Callable[[Builder], Builder]:
    """Read an old kind of part with the decorated function, in place of the class of that name.

    The function gets the saved fields as keywords, each already read and migrated, and returns
    what stands for the part today. It may be defined in any module of the project.

        @migration("rbf_kernel", before=5)
        def _with_variance(scale, **others):
            return RBFKernel(variance=scale**2, **others)

    Args:
        name: The name that the part was saved under. No class need have it any more.
        before: The first format that needs no such migration. Where a name has several, a file
            gets the earliest that applies to it.
    """

    def register(function: Builder) -> Builder:
        _MIGRATIONS[name][before] = function
        return function

    return register


def is_storable(value: object) -> bool:
    return type(value) in _NAMES


def save_model(model: object, folder: str | Path) -> None:
    """Write a model. If that fails at any point, the folder still holds its earlier one, whole.

    Args:
        model: A tree of storable dataclasses, tuples, dicts, arrays and JSON values.
        folder: Made if need be. Other files in it are left alone.
    """
    arrays: dict[str, np.ndarray] = {}
    root = _encode(model, "model", arrays)
    content = safetensors.numpy.save(arrays)
    digest = hashlib.sha256(content).hexdigest()
    structure = {"format_version": FORMAT_VERSION, "arrays_sha256": digest, "model": root}
    text = json.dumps(structure)
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    # Two files cannot be replaced at once. So the new arrays wait under a name of their own, where
    # a reader finds them too, and replacing the structure is the one step that commits the save.
    waiting = folder / _waiting_name(digest)
    write_whole(waiting, content)
    write_whole(folder / STRUCTURE_FILE, f"{text}\n".encode())
    waiting.replace(folder / ARRAYS_FILE)
    for abandoned in folder.glob(f"{_waiting_name('*')}*"):
        abandoned.unlink()


def load_model(folder: str | Path) -> Any:
    """Read what `save_model` wrote, in this version of qvirl or an earlier one.

    Args:
        folder: The model's folder. Import any storable classes of your own first.
    """
    folder = Path(folder).expanduser()
    version, root, arrays = _read(folder)
    if version < FORMAT_VERSION:
        _register_installed_parts()

    def decode(node: Any) -> Any:
        match node:
            case {"array": path}:
                return arrays[path]
            case {"type": name, "fields": dict(fields)}:
                build = _builder(name, version, folder)
                return build(**{key: decode(value) for key, value in fields.items()})
            case {"items": dict(items)}:
                return {key: decode(value) for key, value in items.items()}
            case list():
                return tuple(decode(item) for item in node)
        return node

    try:
        return decode(root)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder} holds no readable model: {error!r}") from error


def save_arrays(arrays: Mapping[str, Any], path: Path, version: int) -> None:
    """Write one file of named arrays, atomically, for a computation to resume from.

    Args:
        arrays: NumPy or JAX arrays.
        path: The file. Its folder is made if need be.
        version: Of the caller's own format. It goes in the file's header.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_whole(path, safetensors.numpy.save(contiguous, {"format_version": str(version)}))


def load_arrays(path: Path, version: int) -> dict[str, np.ndarray]:
    """Read what `save_arrays` wrote.

    Args:
        path: The file.
        version: The only one to accept. A file that states none has version 1.
    """
    try:
        with safe_open(path, "numpy") as file:
            found = (file.metadata() or {}).get("format_version", "1")
        if found != str(version):
            raise InputError(f"{path} has format {found}, and this qvirl reads {version}")
        return safetensors.numpy.load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot resume {path}: {error}") from error


def _encode(node: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """The JSON for a node. Its arrays are added to `arrays`, under their paths in the tree."""
    if isinstance(node, np.ndarray | jax.Array):
        arrays[path] = np.asarray(node, order="C")
        return {"array": path}
    if isinstance(node, tuple):
        return [_encode(item, f"{path}.{i}", arrays) for i, item in enumerate(node)]
    if isinstance(node, dict):
        return {"items": {k: _encode(item, f"{path}.{k}", arrays) for k, item in node.items()}}
    if is_storable(node):
        names = [field.name for field in dataclasses.fields(node)]
        fields = {name: _encode(getattr(node, name), f"{path}.{name}", arrays) for name in names}
        return {"type": _NAMES[type(node)], "fields": fields}
    if isinstance(node, np.generic):
        return node.item()
    if node is None or isinstance(node, str | int | float | list):
        return node
    raise InputError(f"{path} cannot be saved: a {type(node).__name__} is not @storable")


def _waiting_name(digest: str) -> str:
    return f"arrays-{digest[:16]}.waiting"


def _read(folder: Path) -> tuple[int, Any, dict[str, np.ndarray]]:
    try:
        structure = json.loads((folder / STRUCTURE_FILE).read_bytes())
        version = structure["format_version"]
        if version in range(1, FORMAT_VERSION + 1):
            return version, structure["model"], _read_arrays(folder, structure.get("arrays_sha256"))
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(f"{folder} holds no readable model: {error}") from error
    raise InputError(
        f"{folder} has model format {version}, and this qvirl reads up to {FORMAT_VERSION}. "
        "Upgrade qvirl."
    )


def _read_arrays(folder: Path, digest: str | None) -> dict[str, np.ndarray]:
    """Formats before 5 have no digest."""
    path = folder / ARRAYS_FILE
    if digest is not None:
        path = next((each for each in folder.iterdir() if each.name == _waiting_name(digest)), path)
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                raise ValueError(f"{path.name} is damaged, or belongs to another model")
    return safetensors.numpy.load_file(path)


def _builder(name: str, version: int, folder: Path) -> Callable[..., Any]:
    if applying := [before for before in _MIGRATIONS.get(name, {}) if version < before]:
        return _MIGRATIONS[name][min(applying)]
    if name not in _NAMES.values():
        _register_installed_parts()
    classes = {known: cls for cls, known in _NAMES.items()}
    if name not in classes:
        raise InputError(
            f"{folder} holds a model with an unknown part, {name!r}. If the class is your own, "
            "import its module first. On the command line, that is --import MODULE"
        )
    return classes[name]


@functools.cache
def _register_installed_parts() -> None:
    """Classes and migrations are registered as their modules are imported."""
    for name in "qvirl", *(point.module for point in metadata.entry_points(group=ENTRY_POINTS)):
        within = getattr(importlib.import_module(name), "__path__", [])
        for module in pkgutil.walk_packages(within, f"{name}."):
            with suppress(ModuleNotFoundError, InputError):  # It needs an extra that is missing.
                importlib.import_module(module.name)
