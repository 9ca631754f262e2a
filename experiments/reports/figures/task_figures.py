"""The figures of a single run on the fork, or in the world with two goals."""

import math
import textwrap
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from experiments.fork import rules
from experiments.reports.figures.style import BLUE, ORANGE, TEXT_WIDTH, look
from experiments.reports.results.names import METHODS

LOWEST_ADVANTAGE = -0.5
COLUMNS, REACH = 4, 4.5


def fork_q(table: pd.DataFrame) -> Figure:
    """Draw the true and the fitted Q at the fork, from a `table` over a grid of actions."""
    figure = Figure((TEXT_WIDTH, 2.7), layout="compressed")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, name in zip(panels, ("true", "fitted"), strict=True):
        image = _heat_map(panel, table, name, vmin=LOWEST_ADVANTAGE, vmax=0)
        panel.set(title=f"The {name} Q at the fork", xlabel="Forward action")
    panels[0].set_ylabel("Sideways action")
    figure.colorbar(image, ax=panels, label="Q minus its maximum", extend="min")
    return figure


def fork_rollouts(table: pd.DataFrame) -> Figure:
    """Draw the expert's and the apprentice's paths, from a `table` of their positions."""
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
    """Map the true reward and its posterior, from a `table` over a grid of positions."""
    figure = Figure((TEXT_WIDTH, 2.6), layout="compressed")
    titles = {"true": "True reward", "mean": "Posterior mean", "sd": "Posterior sd"}
    for panel, name in zip(figure.subplots(1, 3, sharey=True), titles, strict=True):
        figure.colorbar(_heat_map(panel, table, name), location="bottom")
        _landmarks(panel)
        panel.set_title(titles[name])
    figure.supxlabel("At each position, for the expert's best action", fontsize="small")
    return figure


def two_goals(table: pd.DataFrame) -> Figure:
    """Draw each method's samples of the goals' rewards in `table`, over the exact ones."""
    exact = table[table["method"] == "exact"]
    others = table[table["method"] != "exact"].groupby("method", sort=False)
    rows = math.ceil(len(others) / COLUMNS)
    figure = Figure((TEXT_WIDTH, 0.4 + 1.5 * rows), layout="constrained")
    panels = list(figure.subplots(rows, COLUMNS, sharex=True, sharey=True).flat)
    for name, draws in others:
        panel = panels.pop(0)
        panel.scatter(exact["first"], exact["second"], s=3, color="#bbbbbb", linewidths=0)
        panel.scatter(draws["first"], draws["second"], s=2, color=look(name)["color"], linewidths=0)
        panel.set(xlim=(-REACH, REACH), ylim=(-REACH, REACH), aspect="equal")
        panel.set_title(textwrap.fill(METHODS.get(name, name), 16), fontsize="small")
    for panel in panels:
        panel.remove()
    figure.supxlabel("The first goal's reward. Exact draws are grey", fontsize="small")
    figure.supylabel("The second goal's reward", fontsize="small")
    return figure


def _heat_map(panel: Axes, table: pd.DataFrame, name: str, **limits: Any) -> QuadMesh:
    values = table.pivot(index="y", columns="x", values=name)
    panel.set_aspect("equal")
    return panel.pcolormesh(values.columns, values.index, values, rasterized=True, **limits)


def _landmarks(panel: Axes) -> None:
    panel.add_patch(Circle((0, 0), rules.CLEARANCE, color="#bbbbbb"))
    panel.add_patch(Circle(tuple(rules.GOAL), rules.GOAL_RADIUS, fill=False, linestyle="--"))
    panel.set_aspect("equal")
