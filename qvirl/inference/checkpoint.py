"""Chains on disk, so that a killed run carries on where it stopped."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import jax
import numpy as np

from qvirl.storage import load_arrays, save_arrays
from qvirl.support.errors import InputError

FORMAT_VERSION = 1

Tree = TypeVar("Tree")


@dataclass(frozen=True)
class Checkpoint:
    path: Path

    @classmethod
    def of(cls, folder: str | Path, identity: Any) -> Self:
        """The file is named by a hash of `identity`, so only the same run can ever resume it."""
        leaves, structure = jax.tree.flatten(identity)
        digest = hashlib.sha256(f"{FORMAT_VERSION} {structure}".encode())
        for leaf in leaves:
            digest.update(np.asarray(leaf).tobytes())
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder / f"chains-{digest.hexdigest()[:16]}.safetensors")

    def save(self, tree: Any) -> None:
        arrays = {str(i): leaf for i, leaf in enumerate(jax.tree.leaves(tree))}
        save_arrays(arrays, self.path, FORMAT_VERSION)

    def load(self, like: Tree) -> Tree:
        leaves, structure = jax.tree.flatten(like)
        try:
            arrays = load_arrays(self.path, FORMAT_VERSION)
            return jax.tree.unflatten(structure, [arrays[str(i)] for i in range(len(leaves))])
        except (KeyError, InputError) as error:
            raise InputError(f"{self.path} is damaged. Delete it to sample afresh") from error
