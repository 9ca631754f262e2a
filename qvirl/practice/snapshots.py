"""Training on disk, so that a killed run carries on where it stopped.

The weights are one file, replaced atomically. The replay buffer is large, so each snapshot adds
only a file of the steps since the last.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from qvirl.data.transitions import Transitions
from qvirl.practice.replay import ReplayBuffer
from qvirl.practice.rollouts import Steps
from qvirl.storage import load_arrays, save_arrays
from qvirl.support.errors import InputError
from qvirl.support.networks import MLP

FORMAT_VERSION = 1
WEIGHTS_FILE = "weights.safetensors"
# The array that holds JSON. A long curve would not fit in the file's header.
RECORD = "record"


class Position(NamedTuple):
    """How far training has come. Updates wait until `waiting_until` steps have been taken."""

    step: int = 0
    seconds: float = 0.0
    curve: Sequence[tuple[int, dict[str, float]]] = ()
    waiting_until: int = 0


@dataclass(frozen=True)
class Snapshots:
    """They are written to `folder`. Until it has one, training starts from the one in `origin`.

    `subject` says what is being learned. A snapshot of any other subject is refused.
    The saved replay buffer is deleted when training finishes, unless `keep_replay`.
    """

    folder: Path
    origin: Path | None = None
    subject: Mapping[str, str] = field(default_factory=dict)
    keep_replay: bool = False

    @property
    def latest(self) -> Path | None:
        return self.folder if (self.folder / WEIGHTS_FILE).exists() else self.origin

    def save_weights(self, state: Any, position: Position) -> None:
        record = json.dumps({"subject": self._subject_of(state), "position": position._asdict()})
        arrays = _named_leaves(state) | {RECORD: np.frombuffer(record.encode(), np.uint8)}
        save_arrays(arrays, self.folder / WEIGHTS_FILE, FORMAT_VERSION)

    def load_weights(self, like: Any, steps: int) -> tuple[Any, Position]:
        """The latest weights, or `like` itself if there are none."""
        if self.latest is None:
            return like, Position()
        path = self.latest / WEIGHTS_FILE
        arrays = load_arrays(path, FORMAT_VERSION)
        record = json.loads(arrays.pop(RECORD).tobytes())
        position = Position._make(record["position"][name] for name in Position._fields)
        for name, ours in self._subject_of(like).items():
            if (theirs := record["subject"].get(name)) != ours:
                raise InputError(f"cannot resume {path}: its {name} is {theirs}, not {ours}")
        wanted = {name: leaf.shape for name, leaf in _named_leaves(like).items()}
        if wanted != {name: array.shape for name, array in arrays.items()}:
            raise InputError(f"{path} is from another agent, or has other network sizes")
        if position.step > steps and self.latest != self.folder:
            raise InputError(
                f"{path} has taken {position.step} steps already. The steps to take count "
                f"those too, so {steps} are too few"
            )
        leaves = [jax.device_put(arrays[name]) for name in wanted]
        return jax.tree.unflatten(jax.tree.structure(like), leaves), position

    def save_replay(self, buffer: ReplayBuffer) -> None:
        """Call this before `save_weights`, so that the weights never run ahead of their steps."""
        saved = max((end for _, end in _spans(self.folder) if end < buffer.end), default=0)
        first = max(saved, buffer.first)
        path = self.folder / f"replay-{first}-{buffer.end}.safetensors"
        save_arrays(buffer.since(first)._asdict(), path, FORMAT_VERSION)

    def load_replay(self, end: int) -> list[Steps]:
        """The unbroken run of saved steps that ends at `end`, oldest first."""
        spans = {} if self.latest is None else _spans(self.latest)
        starts = {last: first for first, last in spans}
        parts: list[Steps] = []
        while end in starts:
            parts.insert(0, Steps(**load_arrays(spans[starts[end], end], FORMAT_VERSION)))
            end = starts[end]
        return parts

    def drop_replay(self, before: float = np.inf) -> None:
        for (_, end), path in _spans(self.folder).items():
            if end <= before:
                path.unlink()

    def _subject_of(self, state: Any) -> dict[str, str]:
        nodes = jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, MLP))
        activations = sorted({node.activation for node in nodes if isinstance(node, MLP)})
        return {**self.subject, "activation": " and ".join(activations)}


def fingerprint(demos: Transitions, *settings: object) -> str:
    """A name for a folder of snapshots, so that other data or settings never resume them."""
    return hashlib.sha256(repr(settings).encode() + demos.inputs.tobytes()).hexdigest()[:10]


def _named_leaves(tree: Any) -> dict[str, np.ndarray]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path): np.asarray(leaf) for path, leaf in leaves}


def _spans(folder: Path) -> dict[tuple[int, int], Path]:
    names = {path: path.stem.split("-") for path in folder.glob("replay-*-*.safetensors")}
    return {(int(first), int(end)): path for path, (_, first, end) in names.items()}
