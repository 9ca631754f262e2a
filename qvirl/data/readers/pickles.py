"""Pickles are never opened, since that runs whatever code they hold."""

from pathlib import Path
from typing import NoReturn

from qvirl.support.errors import InputError

SUFFIXES = (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib")
RECIPE = """\
{cause}, and loading a pickle runs code. If you trust the file, convert it like this:

    import pickle, numpy as np
    data = {load}
    keys = "observations", "actions", "next_observations", "terminals", "timeouts", "rewards"
    episodes = [data] if hasattr(data, "keys") else data  # one mapping, or one for each episode
    arrays = {{k: np.concatenate([list(e[k]) for e in episodes]) for k in keys if k in episodes[0]}}
    np.savez("demos.npz", **arrays)
"""


def looks_pickled(path: Path, start: bytes) -> bool:
    opens_like_one = start.startswith((b"\x80", b"(dp", b"(lp", b"}q", b"]q"))
    return opens_like_one or path.suffix.lower() in SUFFIXES


def refuse_pickle(path: Path, cause: str) -> NoReturn:
    load = f'pickle.load(open({str(path)!r}, "rb"))'
    if path.suffix.lower() == ".npz":
        load = f"np.load({str(path)!r}, allow_pickle=True)"
    raise InputError(RECIPE.format(cause=cause, load=load))
