"""Minari's data sets, read by its own library. Nothing is downloaded."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from qvirl.data.readers.endings import from_rows
from qvirl.data.readers.hdf5 import NEEDS_EXTRA
from qvirl.data.readers.options import Options
from qvirl.data.transitions import Transitions
from qvirl.support.errors import InputError

log = logging.getLogger(__name__)


def is_minari(path: Path) -> bool:
    if not path.exists():
        return not path.is_absolute() and re.search(r"-v\d+$", path.name) is not None
    return path.is_dir() or (path.stem == "main_data" and path.with_name("metadata.json").exists())


def read_minari(path: Path, options: Options) -> Transitions:
    try:
        import minari
        from minari.dataset.minari_storage import MinariStorage
        from minari.storage import get_dataset_path
    except ImportError as error:
        raise InputError(f"a Minari data set {NEEDS_EXTRA}") from error
    folder = path.parent if path.is_file() else path
    if not path.exists() and not (folder := get_dataset_path(path.as_posix())).exists():
        raise InputError(f"there is no such file, nor a Minari data set in {folder}")
    folder = folder / "data" if (folder / "data").is_dir() else folder
    if not (folder / "metadata.json").exists():
        raise InputError("it is a folder, and not that of a Minari data set")
    log.info("Layout: Minari")
    try:
        if not {"observation_space", "action_space"} <= set(
            MinariStorage.read_raw_metadata(folder)
        ):
            raise InputError("it records no spaces, so Minari would run the code that it names")
        dataset = minari.MinariDataset(folder)
        sample = _flat(dataset.observation_space.sample(), dataset.observation_space, ())
        options.require_room(2 * 4 * sample.size * dataset.total_steps)
        episodes = [
            _steps(episode, dataset.observation_space, options.time_limit)
            for episode in dataset.iterate_episodes()
        ]
    except (AssertionError, ImportError, KeyError) as error:
        raise InputError(f"Minari cannot read it: {error!r}") from error
    if not episodes:
        raise InputError("it holds no episodes")
    return Transitions.concatenate(episodes)


def _steps(episode: Any, space: Any, time_limit: int | None) -> Transitions:
    """An episode should have a last observation that no action follows, but some lack it."""
    observations, count = _flat(episode.observations, space, (-1,)), len(episode.rewards)
    if len(observations) not in (count, count + 1):
        raise InputError(
            f"episode {episode.id} has {count} steps, {len(observations)} observations"
        )
    columns = {
        "observations": observations[:count],
        "actions": episode.actions,
        "rewards": episode.rewards,
        "terminated": episode.terminations,
        "truncated": episode.truncations,
    }
    if len(observations) > count:
        columns["next_observations"] = observations[1:]
    return from_rows(columns, time_limit, last=np.arange(count) == count - 1)


def _flat(values: Any, space: Any, batch: tuple[int, ...]) -> Float[np.ndarray, "*batch obs"]:
    """In the order and the encoding of Gymnasium's `FlattenObservation`."""
    parts = getattr(space, "spaces", None)
    if parts is not None:
        pairs = parts.items() if isinstance(parts, dict) else enumerate(parts)
        return np.concatenate([_flat(values[key], part, batch) for key, part in pairs], axis=-1)
    if space.shape is None:
        raise InputError(f"its observations are not all numbers: {space}")
    if hasattr(space, "n") and space.shape == ():
        return np.eye(space.n)[np.asarray(values) - space.start]
    return np.reshape(values, (*batch, int(np.prod(space.shape))))
