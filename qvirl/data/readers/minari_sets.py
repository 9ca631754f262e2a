"""Minari's data sets, read by its own library. Nothing is downloaded."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from qvirl.data.readers.named_arrays import Declared
from qvirl.data.readers.recording import NEEDS_EXTRA, Recording, Request, Source
from qvirl.support.errors import InputError

# The keys that lead to a part of a space, and that part.
Leaf = tuple[tuple[Any, ...], Any]


def minari_folder(path: Path) -> Path | None:
    """The folder with the metadata, if `path` is a Minari data set's folder, file or id."""
    if not path.exists() and not path.is_absolute() and re.search(r"-v\d+$", path.name):
        with _minari_errors():
            from minari.storage import get_dataset_path
        if not (path := get_dataset_path(path.as_posix())).exists():
            raise InputError(f"there is no such file, nor a Minari data set in {path}")
    for folder in path.parent if path.stem == "main_data" else path, path / "data":
        stored = (folder / "main_data.hdf5").exists() or (folder / "0").is_dir()
        if stored and (folder / "metadata.json").exists():
            return folder
    return None


def recorded_task(path: str | Path) -> str | None:
    """The id of the Gymnasium task that a Minari data set was recorded on. Other files say none."""
    if (folder := minari_folder(Path(path).expanduser())) is None:
        return None
    spec = json.loads((folder / "metadata.json").read_bytes()).get("env_spec")
    return json.loads(spec)["id"] if spec else None


def open_minari(folder: Path, request: Request) -> Source:
    request.layouts.add("Minari")
    if request.columns:
        raise InputError("a Minari data set says what its arrays are, so it takes no `columns`")
    with _minari_errors():
        import minari
        from gymnasium import spaces

        metadata = json.loads((folder / "metadata.json").read_bytes())
        if not {"observation_space", "action_space"} <= set(metadata):
            raise InputError("it records no spaces, so Minari would run the code that it names")
        dataset = minari.MinariDataset(folder)
    seen = [leaf for leaf in _leaves(dataset.observation_space) if _is_vector(leaf, request)]
    if not seen:
        raise InputError("its only observations are images or text, and qvirl reads vectors")
    taken = list(_leaves(dataset.action_space))
    discrete = isinstance(dataset.action_space, spaces.Discrete)

    def recording(episode: Any) -> Recording:
        actions = (
            np.reshape(episode.actions, (-1, 1)) if discrete else _flat(episode.actions, taken)
        )
        arrays = {
            "observations": _flat(episode.observations, seen),
            "actions": actions,
            "rewards": np.ravel(episode.rewards),
            "terminated": np.ravel(episode.terminations).astype(bool),
            "truncated": np.ravel(episode.truncations).astype(bool),
        }
        return Recording(arrays, divided=True, parts=(f"episode {episode.id}",))

    def read() -> list[Recording]:
        with _minari_errors():
            return [recording(episode) for episode in dataset.iterate_episodes()]

    # Each observation is held twice, the second time as a successor.
    width = sum(spaces.flatdim(space) for _, space in 2 * seen + taken)
    return Source(4 * width * dataset.total_steps, read)


@contextmanager
def _minari_errors() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"a Minari data set {NEEDS_EXTRA} ({error})") from error
    except (AssertionError, ImportError, KeyError) as error:
        raise InputError(f"Minari cannot read it: {error!r}") from error


def _leaves(space: Any, keys: tuple[Any, ...] = ()) -> Iterator[Leaf]:
    if (parts := getattr(space, "spaces", None)) is None:
        yield keys, space
    else:
        for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
            yield from _leaves(part, (*keys, key))


def _is_vector(leaf: Leaf, request: Request) -> bool:
    keys, space = leaf
    name = "/".join(map(str, ("observations", *keys)))
    if space.shape is None:
        request.unread.add(name)
    elif Declared((1, *space.shape), space.dtype).is_image:
        request.images.add(name)
    return name not in request.unread | request.images


def _flat(values: Any, leaves: list[Leaf]) -> Float[np.ndarray, "n size"]:
    """In the order and the encoding of Gymnasium's `flatten`, which takes one step at a time."""
    from gymnasium import spaces

    columns = []
    for keys, space in leaves:
        part = reduce(getitem, keys, values)
        if isinstance(space, spaces.Box):
            columns.append(np.reshape(part, (-1, math.prod(space.shape))))
        else:
            columns.append(np.array([spaces.flatten(space, step) for step in part], np.float32))
    flat = np.hstack(columns)
    return flat.astype(np.result_type(flat, np.float32), copy=False)
