"""The figures of a single run."""

from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from experiments.reports import latex
from experiments.reports.figures import reward_figures
from experiments.reports.figures.reward_figures import reward_curves, reward_map, terms
from experiments.reports.figures.style import BLUE, ORANGE, STYLE, TEXT_WIDTH
from experiments.reports.figures.task_figures import fork_q, fork_reward, fork_rollouts, two_goals
from experiments.reports.results.records import parse

CAPTIONS = reward_figures.CAPTIONS | {
    "reward_band": (
        "The inferred reward along episodes",
        "Lines are posterior means, and bands are 90% intervals.",
    ),
    "uncertainty": (
        "Stated uncertainty against actual error",
        "Each dot is a state. The error bars are calibrated where the line follows the diagonal.",
    ),
}


def draw_figures(folder: Path) -> list[Path]:
    """Draw each table in `folder` as a PDF and a PNG, and return the PNGs."""
    tables = [path for name in FIGURES if (path := folder / f"{name}.csv").exists()]
    for path in tables:
        save_figure(parse(path.read_text("utf-8")), path)
    return [path.with_suffix(".png") for path in tables]


def save_figure(table: pd.DataFrame, path: Path, width: float = TEXT_WIDTH) -> None:
    """Draw `table` as the figure that `path` names, as a PDF and a PNG, for a text this `width`."""
    with mpl.rc_context(STYLE):
        figure = FIGURES[path.stem](table)
        figure.set_size_inches(figure.get_size_inches() * width / TEXT_WIDTH)
        figure.savefig(path.with_suffix(".pdf"))
        figure.savefig(path.with_suffix(".png"), dpi=200)
    if path.stem in CAPTIONS:
        title, caption = CAPTIONS[path.stem]
        if "true" in table and path.stem in reward_figures.CAPTIONS:
            caption += f" {reward_figures.SCALE}"
        source = latex.figure(path.stem, title, caption)
        path.with_name(f"{path.stem}_figure.tex").write_text(source, encoding="utf-8")


def reward_band(table: pd.DataFrame) -> Figure:
    """Draw the reward's posterior along each episode in `table`, with the truth if it is known."""
    figure = Figure((TEXT_WIDTH, 2.7), layout="constrained")
    (panels,) = figure.subplots(1, table["rollout"].nunique(), sharey=True, squeeze=False)
    for panel, (name, rows) in zip(panels, table.groupby("rollout", sort=False), strict=True):
        step = rows["step"]
        panel.fill_between(
            step, rows["low"], rows["high"], color=BLUE, alpha=0.2, lw=0, label="90% band"
        )
        panel.plot(step, rows["mean"], color=BLUE, label="posterior mean")
        panel.set(title=f"A {name} episode", xlabel="Step")
        if "true" in table:
            panel.plot(step, rows["true"], color=ORANGE, label="true reward")
            panel.set_title(f"A {name} rollout (return {rows['true'].sum():.0f})")
    panels[0].set_ylabel("Reward")
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
        title="The posterior is given the true reward's scale and offset"
        if "true" in table
        else "The reward's scale and offset are those of the prior",
        title_fontsize="small",
    )
    return figure


def uncertainty(table: pd.DataFrame) -> Figure:
    """Draw each state's error in `table` against the standard deviation stated for it."""
    figure = Figure((0.65 * TEXT_WIDTH, 3.2), layout="constrained")
    panel = figure.subplots()
    # Saturated states have an error of exactly zero, which a log axis can only show at its edge.
    floor = max(table["sd"].median() / 100, 1e-9)
    sd, error = table["sd"].clip(lower=floor), table["error"].clip(lower=floor)
    panel.scatter(sd, error, s=3, color=BLUE, alpha=0.25, lw=0, rasterized=True, label="state")
    tenths = np.ceil(10 * sd.rank(method="first", pct=True))
    binned = (pd.DataFrame({"sd": sd, "error": error}) ** 2).groupby(tenths).mean() ** 0.5
    panel.plot(binned["sd"], binned["error"], "o-", color=ORANGE, ms=3, label="RMS of each tenth")
    panel.plot(*[(sd.min(), sd.max())] * 2, "k--", lw=0.7, label="calibrated")
    panel.set(xscale="log", yscale="log", xlabel="Stated standard deviation", ylabel="Actual error")
    for axis in panel.xaxis, panel.yaxis:
        axis.set_minor_formatter(NullFormatter())
        axis.set_major_formatter("{x:g}")
        if np.ptp(np.log10(axis.get_view_interval())) < 2.5:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.set_title(table["quantity"].iloc[0].capitalize())
    panel.legend(frameon=False, loc="upper left")
    return figure


FIGURES: dict[str, Callable[[pd.DataFrame], Figure]] = {
    draw.__name__: draw
    for draw in (
        *(terms, reward_curves, reward_map, reward_band, uncertainty),
        *(fork_q, fork_rollouts, fork_reward, two_goals),
    )
}
