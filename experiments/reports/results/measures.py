"""The metrics that reports lead with: their titles, their meanings, and which way is better."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from qvirl.support.errors import unless_none

# The probability of the posterior intervals whose coverage is measured.
LEVEL = 0.9


@dataclass(frozen=True)
class Measure:
    """How one metric is presented.

    Attributes:
        title: Its name in a table's header or on an axis.
        meaning: A sentence for captions.
        best: Whether high or low values are better, or those nearest to `mark`.
        mark: A value that figures mark with a line.
        comparable: Whether its values on different tasks can be pooled.
        trimmed: Whether pooling takes the interquartile mean, which would distort a yes or no.
        form: A format specification. By default, two decimals, and fewer for large values.
    """

    title: str
    meaning: str = ""
    best: Literal["high", "low", "mark"] | None = None
    mark: float | None = None
    comparable: bool = True
    trimmed: bool = True
    form: str | None = None

    def text(self, value: float) -> str:
        decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
        return format(value, self.form or f"z.{decimals}f")


def _agreement(over: str) -> Measure:
    meaning = f"Agreement over {over} is the rank correlation of their learned and true rewards."
    return Measure(f"Reward agreement over {over}", meaning, "high", 0.0)


def _coverage(title: str, truths: str) -> Measure:
    meaning = f"{title} is the share of {truths} that lie in their {LEVEL:.0%} intervals."
    return Measure(title, meaning, "mark", LEVEL)


MEASURES = {
    "pool_reward_spearman_steps": _agreement("steps"),
    "pool_reward_spearman_segments": _agreement("segments"),
    "pool_reward_spearman_episodes": _agreement("episodes"),
    "pool_reward_pearson_steps": Measure("Reward correlation over steps", "", "high", 0.0),
    "pool_reward_coverage": _coverage("Step-reward coverage", "standardised true rewards"),
    "pool_reward_width": Measure("Interval width", "Widths are in sds of the reward."),
    "pool_pairs_ordered": Measure(
        "Pairs ordered",
        f"A pair of episodes is ordered if one is the better with probability {LEVEL}.",
    ),
    "pool_pairs_right": Measure("Ordered pairs right", "", "high", 1.0),
    "leading_term_true": Measure("Leading term is a true one", "", "high", 1.0, trimmed=False),
    "pool_reward_unshaped_distance": Measure("Distance without shaping", "", "low"),
    "reward_epic": Measure("EPIC distance", "The EPIC distance is 0 for the true reward.", "low"),
    # Runs of version 0.4 were judged on the expert's noisy episodes alone.
    "reward_spearman_segments": Measure(
        "Reward agreement",
        "Reward agreement is the rank correlation of the learned and true rewards of segments "
        "of the expert's noisy episodes.",
        "high",
        0.0,
    ),
    "normalized_return": Measure(
        "Normalised return",
        "Normalised return is 0 for random actions and 1 for the demonstrator.",
        "high",
        1.0,
    ),
    "return": Measure("Return", "", "high", comparable=False),
    "log_likelihood": Measure(
        "Held-out log likelihood",
        "The log likelihood is that of the expert's held-out actions, in nats a step.",
        "high",
        comparable=False,
    ),
    "reward_coverage": _coverage("Reward coverage", "true rewards"),
    "best_action_coverage": _coverage("Best-action coverage", "the expert's noise-free actions"),
    "predictive_coverage": _coverage("Held-out coverage", "held-out actions"),
    "action_accuracy": Measure("Held-out accuracy", "", "high"),
    "reward_mean_error": Measure("Mean's error, in exact sds", "", "low"),
    "reward_sd_ratio": Measure("Sd over the exact sd", "", "mark", 1.0),
    "reward_shift": Measure("Mean's distance from ValueWalk's, in its sds"),
    "reward_width": Measure("Sd over ValueWalk's"),
    "sliced_w1": Measure(
        "Sliced w1",
        "It is the sliced Wasserstein distance from the exact posterior, in prior sds.",
        "low",
        form="z.3g",
    ),
    "plausible_share": Measure(
        "Plausible share",
        "It is the share of draws in the exact posterior's 95% region.",
        "mark",
        0.95,
        form="z.3g",
    ),
    "lesser_goal_share": Measure(
        "Lesser goal share",
        "It is the share of draws that favour the less often favoured goal.",
        "mark",
        0.5,
        form="z.3g",
    ),
    "r_hat": Measure("Worst R-hat", form=".3f"),
    "min_ess": Measure("Least effective sample size", form=".0f"),
    "divergences": Measure("Divergences", form=".0f"),
    "draws": Measure("Draws", form=".0f"),
    "fit_seconds": Measure("Seconds to fit", form=".0f"),
    "simulator_steps": Measure("Simulator steps", form=".0f"),
}

# Each of these lists metrics that answer one question. Reports show the first that the runs have.
AGREEMENT = "pool_reward_spearman_segments", "reward_spearman_segments"
RETURN = "normalized_return", "return"
REWARD_COVERAGE = "pool_reward_coverage", "reward_coverage"
ACTION_COVERAGE = "best_action_coverage", "predictive_coverage"
MAIN_COLUMNS = (
    *(AGREEMENT, ["pool_reward_spearman_episodes"], RETURN, ["log_likelihood"], REWARD_COVERAGE),
    *(["pool_pairs_ordered"], ["pool_pairs_right"], ACTION_COVERAGE, ["fit_seconds"]),
)
FIT_TABLE: dict[str, list[Sequence[str]]] = {
    "Reward": [AGREEMENT, ["pool_reward_spearman_episodes"]],
    "Policy": [RETURN, ["log_likelihood"], ["action_accuracy"]],
    f"Uncertainty, at {LEVEL:.0%}": [
        *(REWARD_COVERAGE, ["pool_pairs_ordered"], ["pool_pairs_right"], ACTION_COVERAGE)
    ],
    "Sampler": [["r_hat"], ["min_ess"]],
    "Cost": [["fit_seconds"], ["simulator_steps"]],
}

# Stand-ins for a learned reward. A run records `pool_clone_X` beside `pool_reward_X`, and so on.
CONTROLS = "clone", "elapsed", "constant"


def measure(metric: str) -> Measure:
    """Return the presentation of `metric`, which is a plain one if it is not in `MEASURES`."""
    return MEASURES.get(metric) or Measure(metric.replace("_", " ").capitalize(), form="z.3g")


def first_known(metrics: Sequence[str], known: Container[str]) -> str | None:
    """Return the first of `metrics` that is `known`, if any is."""
    return next((name for name in metrics if name in known), None)


def format_metrics(metrics: Mapping[str, float | None]) -> str:
    """Return a run's main `metrics` as a few lines under headings.

    Metrics of which none is a main one, as in a run of several methods, are all listed.
    """
    known = unless_none(**metrics)
    rows = [
        (heading, name)
        for heading, choices in FIT_TABLE.items()
        for names in choices
        if (name := first_known(names, known))
    ]
    if not rows:
        return "\n".join(f"  {name:<31} {value:.4g}" for name, value in known.items())
    lines = []
    for heading, under in groupby(rows, lambda row: row[0]):
        lines.append(heading)
        for _, name in under:
            shown, clone = MEASURES[name], name.replace("reward_", "clone_")
            lines.append(f"  {shown.title:<32}{shown.text(known[name]):>8}")
            if clone != name and clone in known:
                lines[-1] += f"   (a clone's log density: {shown.text(known[clone])})"
    if others := len(known) - len(rows):
        lines.append(f"result.json has {others} more.")
    return "\n".join(lines)
