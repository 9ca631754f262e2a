"""Every chart that a set of runs can fill."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from experiments.reports.figures import aggregates, comparisons, overviews
from experiments.reports.figures.chart import Chart
from experiments.reports.results.table import Results

MOST_PANELS = 15
CHARTS = (
    *(overviews.overview, overviews.sensitivity),
    *(comparisons.returns, comparisons.likelihoods, aggregates.iqm, aggregates.improvement),
    *(comparisons.calibration, comparisons.reward_agreement),
    *(comparisons.cost, comparisons.learning_curves, comparisons.rounds),
)


def all_charts(results: Results, metrics: Sequence[str] = ()) -> list[Chart]:
    """The usual ones, and one for each of the given metrics."""
    charts = [chart for make in CHARTS for chart in make(results)]
    others = set(metrics) - {chart.name for chart in charts}
    for metric in sorted(others & results.metric_names):
        charts += comparisons.any_metric(results, metric)
    return [page for chart in charts for page in _pages(chart)]


def _pages(chart: Chart) -> Iterator[Chart]:
    panels = chart.points["panel"].unique()
    for start in range(0, len(panels), MOST_PANELS):
        shown = panels[start : start + MOST_PANELS]
        yield replace(
            chart,
            name=f"{chart.name}_{start // MOST_PANELS + 1}" if start else chart.name,
            runs=chart.runs[chart.runs["panel"].isin(shown)],
            points=chart.points[chart.points["panel"].isin(shown)],
        )
