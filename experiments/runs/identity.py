"""What makes two runs the same: their settings, their input files, and the code that ran."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from experiments.runs.migrations import OWN_PACKAGES
from qvirl.data.readers.files import files_behind

SOURCE_ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = (
    "equinox",
    "gymnasium",
    "jax",
    "jaxlib",
    "mujoco",
    "numpy",
    "numpyro",
    "optax",
    "scipy",
)
# Settings that name a run folder, and what they read from it.
FILES_OF_A_RUN = {
    "expert": "model/*",
    "reward": "model/*",
    "resume": "checkpoint/training-*/weights.*",
}
# A prior's settings that may name a function, as MODULE.FUNCTION.
FUNCTION_SETTINGS = "features", "mean", "kernel"
# A file of more bytes than this is hashed again only if its size or time has changed.
LARGE_FILE = 10**8
# These say where a run is recorded, and change nothing in it.
BOOKKEEPING = ("hydra", "wandb", "sweep")
# `--import` leaves its modules in this variable, which a sweep's workers inherit.
IMPORTS_VARIABLE = "QVIRL_IMPORTS"


def named_modules() -> list[str]:
    return os.environ.get(IMPORTS_VARIABLE, "").split()


def settings_of(config: DictConfig) -> dict[str, Any]:
    names = [str(name) for name in config if name not in BOOKKEEPING]
    values = {name: config[name] for name in names}
    return {
        name: OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
        for name, value in values.items()
    }


def fingerprint(config: DictConfig) -> str:
    return _hash_json([settings_of(config), inputs_hash(config)])


def inputs_hash(config: DictConfig) -> str:
    """Everything but the settings: the files that they name, the code, and the libraries."""
    return _hash_json([hash_files(_named_files(settings_of(config))), code_hash(), versions()])


def _named_files(node: Any, key: str = "") -> Iterator[Path]:
    """Whatever a setting may point to: a file, a run's model, or the module of a class or task."""
    match node:
        case dict():
            for name, value in sorted(node.items()):
                yield from _named_files(value, name)
        case list():
            for value in node:
                yield from _named_files(value)
        case str() if key in ("_target_", *FUNCTION_SETTINGS) or (key == "id" and ":" in node):
            package = re.split(r"[.:]", node)[0]
            if (
                package
                and package not in OWN_PACKAGES
                and (spec := find_spec(package))
                and spec.origin
            ):
                yield Path(spec.origin)
                for folder in spec.submodule_search_locations or []:
                    yield from sorted(Path(folder).rglob("*.py"))
        case str():
            path = Path(node).expanduser()
            yield path
            if key == "path":
                yield from _minari_files(path) or (f for f in files_behind(path) if f != path)
            if key in FILES_OF_A_RUN:
                yield from sorted(path.glob(FILES_OF_A_RUN[key]))


def _minari_files(path: Path) -> list[Path]:
    """Of the data set with this folder or id."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()
    folder = path if path.exists() else root / path
    found = next(
        (each for each in (folder / "data", folder) if (each / "metadata.json").is_file()), None
    )
    return sorted(found.rglob("*")) if found else []


def algorithm_name(config: Mapping[Any, Any]) -> str:
    return config.get("name") or (config.get("method") or config["agent"])["name"]


def run_name(*, _root_: DictConfig) -> str:
    """The Hydra resolver that names run folders, so that a repeated job finds its own."""
    name = f"{algorithm_name(_root_)}_{_root_.env.id}_seed{_root_.seed}_{fingerprint(_root_)[:10]}"
    return re.sub(r"[^\w.-]", "-", name)


@functools.cache
def code_hash() -> str:
    """Covers the source and the shipped experts, committed or not."""
    paths = (path for package in OWN_PACKAGES for path in (SOURCE_ROOT / package).rglob("*"))
    return hash_files(sorted(p for p in paths if p.suffix in (".py", ".xml", ".safetensors")))


def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("qvirl", *LIBRARIES)}


def hash_files(paths: Iterable[Path]) -> str:
    """A missing file adds nothing: reporting it is left to whatever reads it."""
    digest = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        status = path.stat()
        read = _hash_file if status.st_size > LARGE_FILE else _hash_file.__wrapped__
        digest.update(read(path.absolute(), status.st_size, status.st_ctime_ns))
    return digest.hexdigest()


@functools.cache
def _hash_file(path: Path, *state: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
