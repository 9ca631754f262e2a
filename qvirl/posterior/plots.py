"""Draws the tables of `slices` on Matplotlib's axes. Names are never read as mathematics."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's, which stay apart for colour-blind readers.
INFERRED, TRUE = "#0072B2", "#D55E00"
PLAIN: Any = {"parse_math": False, "usetex": False}
MOST_TERMS = 10
# As a share of the largest true term.
NEGLIGIBLE = 0.05
SURFACES = {"true": "True reward", "mean": "Posterior mean", "sd": "Posterior sd"}


def current_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.gca()


def round_numbers(most: int) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10])


def shown_terms(table: pd.DataFrame, count: int = MOST_TERMS) -> pd.DataFrame:
    """The leading terms, and any others that are large in truth.

    A term that never varies, such as the bonus for staying alive, has no place on an axis of sds.
    """
    if "unit" in table and (table["unit"] > 0).any():
        table = table[table["unit"] > 0]
    shown = np.arange(len(table)) < count
    if "true" in table:
        size = (table["true"] * table.get("unit", 1.0)).abs()
        shown |= (size > NEGLIGIBLE * size.max()).to_numpy()
    return table[shown]


def draw_terms(table: pd.DataFrame, axes: Axes, level: float = 0.9) -> None:
    rows, unit = np.arange(len(table)), table.get("unit", 1.0)
    axes.axvline(0, color="0.6", lw=0.6)
    edges = unit * table["low"], unit * table["high"]
    axes.hlines(rows, *edges, color=INFERRED, lw=3, alpha=0.35, label=f"{level:.0%} interval")
    axes.plot(unit * table["mean"], rows, "o", color=INFERRED, ms=4, label="posterior mean")
    if "true" in table:
        axes.plot(unit * table["true"], rows, "|", color=TRUE, ms=9, mew=1.5, label="truth")
    axes.set_yticks(rows, table["term"].astype(str), **PLAIN)
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.set_xlabel("Reward for one sd of the term" if "unit" in table else "Weight")


def draw_curve(table: pd.DataFrame, axes: Axes, level: float = 0.9) -> None:
    band = table["value"], table["low"], table["high"]
    axes.fill_between(*band, color=INFERRED, alpha=0.2, lw=0, label=f"{level:.0%} band")
    axes.plot(table["value"], table["mean"], color=INFERRED, label="posterior mean")
    if "true" in table:
        axes.plot(table["value"], table["true"], "--", color=TRUE, label="truth")
    axes.set_xlabel(str(table["coordinate"].iloc[0]), **PLAIN)
    axes.margins(x=0)


def draw_map(table: pd.DataFrame, axes: Axes, surface: str) -> ScalarMappable:
    """The mean and the truth share their colours, so that they can be set side by side."""
    shape = (round(len(table) ** 0.5),) * 2
    grid = [table[column].to_numpy().reshape(shape) for column in ("x", "y", surface)]
    values = table[["sd"]] if surface == "sd" else table.filter(["mean", "true"])
    low, high = 0 if surface == "sd" else values.min(axis=None), values.max(axis=None)
    levels = round_numbers(20).tick_values(low, high)
    colours = "Greys" if surface == "sd" else "viridis"
    drawn = axes.contourf(*grid, levels, cmap=colours, norm=Normalize(levels[0], levels[-1]))
    drawn.set_edgecolor("face")  # A PDF would show hairlines between the levels.
    axes.set_xlabel(str(table["x_name"].iloc[0]), **PLAIN)
    axes.set_ylabel(str(table["y_name"].iloc[0]), **PLAIN)
    axes.set_title(SURFACES[surface])
    return drawn
