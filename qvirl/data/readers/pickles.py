"""Pickles are never opened, since that runs whatever code they hold."""

from pathlib import Path
from typing import NoReturn

from qvirl.support.errors import InputError

SUFFIXES = (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib")
RECIPE = """\
{cause}, and loading a pickle runs code. If you trust the file, convert it like this:

    import pickle, numpy as np
    data = {load}
    episodes = [data] if hasattr(data, "keys") else data  # one mapping, or one for each episode
    stems = "obs", "act", "next_obs", "rew", "term", "trunc", "timeout", "done"
    keys = [key for key in episodes[0] if key.startswith(stems)]
    arrays = {{key: np.concatenate([list(each[key]) for each in episodes]) for key in keys}}
    if len(episodes) > 1:
        lengths = [len(each[min(keys)]) for each in episodes]  # those of the actions
        arrays["episode"] = np.repeat(np.arange(len(episodes)), lengths)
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
