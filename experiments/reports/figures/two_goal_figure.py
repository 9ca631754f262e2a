"""Each method's draws of the two goals' worths, over the exact posterior's."""

import math

import pandas as pd
from matplotlib.figure import Figure

from experiments.reports.figures.style import TEXT_WIDTH, look

COLUMNS, REACH = 4, 4.5


def two_goals(table: pd.DataFrame) -> Figure:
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
        panel.set_title(name, fontsize="small")
    for panel in panels:
        panel.remove()
    figure.supxlabel(
        "The first goal's worth. Draws of the exact posterior are grey", fontsize="small"
    )
    figure.supylabel("The second goal's worth", fontsize="small")
    return figure
