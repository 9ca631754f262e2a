"""The figures of a run on the fork."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from experiments.fork import rules
from experiments.reports.figures.style import BLUE, ORANGE, TEXT_WIDTH

LOWEST_ADVANTAGE = -0.5


def fork_q(table: pd.DataFrame) -> Figure:
    figure = Figure((TEXT_WIDTH, 2.7), layout="compressed")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, name in zip(panels, ("true", "fitted"), strict=True):
        image = _heat_map(panel, table, name, vmin=LOWEST_ADVANTAGE, vmax=0)
        panel.set(title=f"The {name} Q at the fork", xlabel="Forward action")
    panels[0].set_ylabel("Sideways action")
    figure.colorbar(image, ax=panels, label="Q less its maximum", extend="min")
    return figure


def fork_rollouts(table: pd.DataFrame) -> Figure:
    figure = Figure((TEXT_WIDTH, 2.5), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, who, colour in zip(panels, ("expert", "apprentice"), (ORANGE, BLUE), strict=True):
        for _, path in table[table["who"] == who].groupby("episode"):
            panel.plot(path["x"], path["y"], color=colour, alpha=0.4, linewidth=0.7)
        _landmarks(panel)
        panel.set(title=f"The {who}", xlim=(-1, 1.4), ylim=(-1, 1), xlabel="x")
    panels[0].set_ylabel("y")
    return figure


def fork_reward(table: pd.DataFrame) -> Figure:
    figure = Figure((TEXT_WIDTH, 2.6), layout="compressed")
    titles = {"true": "True reward", "mean": "Posterior mean", "sd": "Posterior sd"}
    for panel, name in zip(figure.subplots(1, 3, sharey=True), titles, strict=True):
        figure.colorbar(_heat_map(panel, table, name), location="bottom")
        _landmarks(panel)
        panel.set_title(titles[name])
    figure.supxlabel("At each position, for the expert's best action", fontsize="small")
    return figure


def _heat_map(panel: Axes, table: pd.DataFrame, name: str, **limits: Any) -> QuadMesh:
    values = table.pivot(index="y", columns="x", values=name)
    panel.set_aspect("equal")
    return panel.pcolormesh(values.columns, values.index, values, rasterized=True, **limits)


def _landmarks(panel: Axes) -> None:
    panel.add_patch(Circle((0, 0), rules.CLEARANCE, color="#bbbbbb"))
    panel.add_patch(Circle(tuple(rules.GOAL), rules.GOAL_RADIUS, fill=False, linestyle="--"))
    panel.set_aspect("equal")
