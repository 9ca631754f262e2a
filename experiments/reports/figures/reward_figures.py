"""The figures that show what a run inferred: the reward's terms, its curves and its map."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.reports.figures.style import LINE_HEIGHT, TEXT_WIDTH
from qvirl.posterior import plots

CURVES_IN_A_ROW = 3
SLICE = "The other coordinates are held at their medians, and the average is subtracted."
SCALE = "The true reward is scaled to vary as much as the posterior mean does over the data."
# A title, and the caption that follows it.
CAPTIONS = {
    "terms": (
        "The leading terms of the inferred reward",
        "Dots are posterior means, and bars are 90% intervals.",
    ),
    "reward_curves": (
        "The inferred reward along its leading coordinates",
        f"Lines are posterior means, and bands are 90% intervals. {SLICE}",
    ),
    "reward_map": ("The inferred reward over its two leading coordinates", SLICE),
}


def terms(table: pd.DataFrame) -> Figure:
    """Draw the leading weights in `table` with their intervals, and the true ones if it has any."""
    shown = plots.shown_terms(table)
    figure = Figure((TEXT_WIDTH, 0.9 + 1.2 * LINE_HEIGHT * len(shown)), layout="constrained")
    plots.draw_terms(shown, panel := figure.subplots())
    _legend(figure, panel)
    return figure


def reward_curves(table: pd.DataFrame) -> Figure:
    """Draw the reward along each coordinate in `table`, all on one scale."""
    curves = [rows for _, rows in table.groupby("coordinate", sort=False)]
    rows = math.ceil(len(curves) / CURVES_IN_A_ROW)
    columns = math.ceil(len(curves) / rows)
    figure = Figure((TEXT_WIDTH, 0.4 + 1.6 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
    for panel, curve in zip(panels.flat, curves, strict=False):
        plots.draw_curve(curve, panel)
    for panel in panels.flat[len(curves) :]:
        panel.remove()
    for panel in panels[:, 0]:
        panel.set_ylabel("Reward")
    _legend(figure, panels[0, 0])
    return figure


def reward_map(table: pd.DataFrame) -> Figure:
    """Draw the mean and the sd in `table` over two coordinates, after the truth if it is known."""
    surfaces = [name for name in plots.SURFACES if name in table]
    figure = Figure((TEXT_WIDTH, 1.0 + 0.85 * TEXT_WIDTH / len(surfaces)), layout="constrained")
    panels = figure.subplots(1, len(surfaces), sharex=True, sharey=True)
    drawn = [plots.draw_map(table, *each) for each in zip(panels, surfaces, strict=True)]
    for panel in panels[1:]:
        panel.set_ylabel("")
    for colours, under in (drawn[0], panels[:-1]), (drawn[-1], panels[-1:]):
        bar = figure.colorbar(colours, ax=under, location="bottom", aspect=18 * len(under))
        bar.set_ticks(plots.round_numbers(3 * len(under) + 1))
        bar.outline.set_visible(False)
    return figure


def _legend(figure: Figure, panel: Axes) -> None:
    entries = panel.get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=3, frameon=False)
