"""The lines that reports draw, read from a run's folder."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.runs.folder import RunFolder

CURVE_POINTS = 30
FEWEST_CURVE_POINTS = 2


def read_lines(path: Path, x: str, y: str) -> dict[str, dict[str, float]]:
    """`y` by `x`, for each quantity. In a run of several methods, its name has a prefix."""
    if not path.exists():
        return {}
    table = pd.read_csv(path).dropna()
    names = table["method"] + "/" + table["quantity"] if "method" in table else table["quantity"]
    return {
        str(name): dict(zip(rows[x].astype(str), rows[y].round(4), strict=True))
        for name, rows in table.groupby(names)
    }


def learning_curve(folder: RunFolder) -> dict[str, Any] | None:
    """An agent's returns, or else the loss of the phase with the most steps."""
    phases: dict[tuple[str, str], dict[int, float]] = {}
    with suppress(FileNotFoundError):
        for line in folder.history.read_bytes().splitlines():
            row = json.loads(line)
            for name in {"return", "loss", "critic_loss"} & set(row):
                if np.isfinite(row[name]):
                    phases.setdefault((row["phase"], name), {})[row["step"]] = row[name]
    curves = {key: points for key, points in phases.items() if len(points) >= FEWEST_CURVE_POINTS}
    if not curves:
        return None
    # Of equals, the last is the final fit.
    phase, name = max(reversed(curves), key=lambda key: (key[1] == "return", max(curves[key])))
    points = np.array(sorted(curves[phase, name].items()))
    means = [part.mean(0) for part in np.array_split(points, min(len(points), CURVE_POINTS))]
    return {"quantity": name, "points": [[round(step), float(f"{y:.4g}")] for step, y in means]}
