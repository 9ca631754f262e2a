"""Videos of expert and apprentice. Each is made in a process of its own, since OpenGL can abort."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pandas as pd

MOST_VIDEOS = 5


class Video(NamedTuple):
    """Without an `mp4`, the caption says why."""

    caption: str
    mp4: bytes | None = None


def videos(rows: pd.DataFrame) -> list[Video]:
    """Film, for each task in `rows`, the first seed of QVIRL or another method, from most data."""
    filmable = rows[rows["record"].map(_has_expert) & rows["finished"]]
    if filmable.empty:
        return []
    if find_spec("imageio_ffmpeg") is None:
        return [Video("Videos need the video extra: uv run --extra video qvirl review")]
    ordered = filmable.assign(other=filmable["method"] != "qvirl", rank=-filmable["rank"])
    chosen = ordered.sort_values(["other", "rank", "series", "seed"]).drop_duplicates("task")
    return [_video(row) for _, row in chosen.head(MOST_VIDEOS).iterrows()]


def _has_expert(record: dict) -> bool:
    path, expert = (record["settings"].get(f"demos.{key}") for key in ("path", "expert"))
    known = path == "None" or expert not in (None, "None")
    return known and "folder" in record and record["env"] != "none"


def _video(row: pd.Series) -> Video:
    headless = sys.platform == "linux" and not {"DISPLAY", "MUJOCO_GL"} & set(os.environ)
    backends = [{"MUJOCO_GL": name} for name in ("osmesa", "egl")] if headless else [{}]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")
        # With -P, nothing in the working folder can stand in for a module.
        command = [
            sys.executable,
            "-Pm",
            "experiments.reports.review.film",
            row["record"]["folder"],
            path,
        ]
        for backend in backends:
            variables = (
                os.environ | backend | {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
            )
            done = subprocess.run(command, env=variables, capture_output=True, text=True)
            if done.returncode == 0:
                who = f"{row['series']} from {row['size']}, seed {row['seed']}"
                return Video(f"{row['task']}. Left: the expert. Right: {who}.", path.read_bytes())
    cause = done.stderr.strip().rpartition("\n")[2]
    return Video(
        f"{row['task']} could not be rendered: {cause}. Without a display, MuJoCo needs OSMesa "
        "(Debian's libosmesa6) or EGL."
    )
