"""Every chart that a set of runs can fill."""

from collections.abc import Sequence

from experiments.reports.figures import pooled_charts, task_charts
from experiments.reports.figures.chart import Chart
from experiments.reports.results.measures import AGREEMENT
from experiments.reports.results.table import Results

# The metrics that are always charted task by task, by their figures' names.
BY_TASK: dict[str, Sequence[str]] = {
    "reward_agreement": AGREEMENT,
    "episode_agreement": ["pool_reward_spearman_episodes"],
    "return": ["normalized_return"],
    "raw_return": ["return"],
    "likelihood": ["log_likelihood"],
    "step_coverage": ["pool_reward_coverage"],
}
BY_AMOUNT = "reward_agreement", "return"
OTHERS = (
    *(pooled_charts.overview, pooled_charts.sensitivity),
    *(pooled_charts.iqm, pooled_charts.improvement, pooled_charts.cost),
    *(task_charts.calibration, task_charts.by_steps),
    *(task_charts.learning_curves, task_charts.rounds),
)


def all_charts(results: Results, wanted: Sequence[str] = ()) -> list[Chart]:
    """Make the usual charts of `results`, and those of any metrics among the `wanted` names.

    A metric's name followed by `_by_amount` charts it against the amount of demonstration. Runs
    that fill no usual chart, as a study's own may not, get one for each of their metrics.
    """
    # A chart's name becomes a file's.
    own = [name for name in results.metric_names if name.isidentifier() and name != "finished"]
    return _charts(results, wanted) or _charts(results, own)


def _charts(results: Results, wanted: Sequence[str]) -> list[Chart]:
    metrics = {name: results.first_of(choices) for name, choices in BY_TASK.items()}
    metrics |= {name: name for name in sorted(results.metric_names - BY_TASK.keys())}
    charts: list[Chart] = []
    for name, metric in metrics.items():
        if name in BY_TASK or name in wanted:
            charts += task_charts.metric_by_task(results, metric, name)
        if name in BY_AMOUNT or f"{name}_by_amount" in wanted:
            charts += task_charts.metric_by_amount(results, metric, name)
    return charts + [chart for make in OTHERS for chart in make(results)]
