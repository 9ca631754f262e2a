"""The review's opening: at most five sentences, computed from the runs, with the bad news."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.reports.results.estimates import Comparison, by_task, estimates, pooled
from experiments.reports.results.measures import AGREEMENT, LEVEL, RETURN, measure
from experiments.reports.results.names import counted, listed
from experiments.reports.results.table import Results
from experiments.reports.review.rewards import leading_terms

MOST_WORDS, MOST_CLAUSES, MOST_NAMED = 280, 3, 2
OVERALL, WEAK_POINTS = "Overall", "Weak points"
# Coverage that is further than this from its level is called overconfident or cautious.
COVERAGE_SLACK = 0.05
# Above this, a run's log warns that the actions have two peaks.
TWO_PEAKS = 3.0
COVERED = {
    "pool_reward_coverage": "true step rewards",
    "reward_coverage": "true rewards",
    "best_action_coverage": "best actions",
    "predictive_coverage": "held-out actions",
}


class Sentence(NamedTuple):
    """A sentence under its `topic`. The page gives each of its `clauses` a line."""

    topic: str
    clauses: list[str]


class Standing(NamedTuple):
    """The methods of a comparison, and how far the best is known to be ahead.

    Attributes:
        comparison: The comparison.
        scores: Each method's score, best first.
        level: The methods that are within noise of the best.
        behind: The best method that is clearly behind. With too few seeds to tell, there is none.
        control: The best control's score, if the metric has controls.
    """

    comparison: Comparison
    scores: dict[str, float]
    level: list[str]
    behind: str | None
    control: float | None

    @property
    def best(self) -> str:
        return next(iter(self.scores))

    @property
    def is_clear(self) -> bool:
        return self.behind is not None and not self.level

    @property
    def beats_controls(self) -> bool:
        return self.control is None or self.scores[self.best] > self.control


def verdict(results: Results) -> list[Sentence]:
    """Say which method of `results` is best, by how much, and where the reference method fails."""
    agreement, acting = results.first_of(AGREEMENT), results.first_of([*RETURN, "log_likelihood"])
    reward, policy = _standings(results, agreement), _standings(results, acting)
    scale = " (the expert's is 1)" * (acting == "normalized_return")
    topics = {
        OVERALL: [*_terms(results), *_winners([*reward, *policy]), *_controls(results, reward)],
        "Agreement with the true reward (at most 1)": _leaders(reward, results.reference),
        measure(acting).title + scale: _leaders(policy, results.reference),
        WEAK_POINTS: [*_worst_cases(results, agreement, acting), *_cautions(results)],
        "Error bars": [*_coverage(results), *_pairs(results), *_engines(results)],
    }
    topics = {topic: clauses for topic, clauses in topics.items() if clauses}
    _shorten(topics)
    return [Sentence(topic, _punctuated(clauses)) for topic, clauses in topics.items()]


def _shorten(topics: dict[str, list[str]]) -> None:
    """Drop the longest sentence's last clause, until the verdict is short. Bad news stays."""

    def words(topic: str) -> int:
        return len(" ".join([topic, *topics[topic]]).split())

    while sum(map(words, topics)) > MOST_WORDS:
        if not (long := [t for t in topics if topics[t][1:] and t not in (OVERALL, WEAK_POINTS)]):
            return
        topics[max(long, key=words)].pop()


def _punctuated(clauses: list[str]) -> list[str]:
    """The first clause gets a capital, unless it starts with a user's name for a method."""
    first, *rest = [*(f"{clause};" for clause in clauses[:-1]), f"{clauses[-1]}."]
    return [re.sub(r"^(on|from|the|no|at|a) ", lambda word: word[0].capitalize(), first), *rest]


def _standings(results: Results, metric: str) -> list[Standing]:
    """Rank the methods in the largest comparison at each amount of data, for a few amounts."""
    comparisons = pooled(results, metric) or by_task(results, metric)
    largest: dict[tuple[str, str], Comparison] = {}
    for each in sorted(comparisons, key=lambda each: (len(each.series) == 1, -len(each.rows))):
        largest.setdefault((each.rows["suite"].iloc[0], each.size), each)
    chosen = list(largest.values())[:MOST_CLAUSES]
    standings = [_standing(each) for each in comparisons if each in chosen]
    return [standing for standing in standings if standing.scores]


def _standing(comparison: Comparison) -> Standing:
    scores = pd.Series({name: comparison.estimate(name).estimate for name in comparison.series})
    scores = scores.dropna().sort_values(ascending=False, kind="stable")
    is_control = scores.index.isin(comparison.rows.query("control")["series"])
    methods, control = scores[~is_control], scores[is_control].max() if is_control.any() else None
    leads = {name: comparison.difference(methods.index[0], name).low for name in methods.index[1:]}
    # Nothing is clear unless the runner-up has enough seeds to be compared.
    if np.isnan(next(iter(leads.values()), np.nan)):
        leads = {}
    level = [name for name, low in leads.items() if low <= 0]
    behind = next((name for name, low in leads.items() if low > 0), None)
    return Standing(comparison, methods.to_dict(), level, behind, control)


def _terms(results: Results) -> Iterator[str]:
    if len(terms := leading_terms(results)) == 1:
        yield f"the inferred reward's leading term is {terms['Leading term'].iloc[0]}"
    elif len(found := _own(results, "leading_term_true")):
        runs = found["seeds"].sum()
        right = f"{(found['estimate'] * found['seeds']).sum():.0f} of {counted(runs, 'run')}"
        yield f"the leading term of {results.reference}'s reward is a true one in {right}"


def _winners(standings: list[Standing]) -> Iterator[str]:
    contests = [each for each in standings if len(each.scores) > 1]
    if len(contests) < 2:
        return
    wins = Counter(each.best for each in contests if each.is_clear)
    total, clear = f"the {len(contests)} comparisons below", sum(wins.values())
    if len({each.best for each in contests}) == 1:
        surely = "all" if clear == len(contests) else clear or "none"
        yield f"{contests[0].best} scores highest in each of {total}, clearly so in {surely}"
    elif not wins:
        yield f"no single method is clearly ahead of all the rest in any of {total}"
    else:
        outcomes = [f"{name} clearly wins {count}" for name, count in wins.most_common()]
        if clear <= MOST_NAMED:
            outcomes = [
                f"{each.best} wins on {_noun(each.comparison.metric)} {_place(each, contests)}"
                for each in contests
                if each.is_clear
            ]
        if unclear := len(contests) - clear:
            outcomes.append(
                f"{unclear} of {total} {'is' if unclear == 1 else 'are'} too close to call"
            )
        yield f"no method is best everywhere: {', '.join(outcomes[:-1])}, and {outcomes[-1]}"


def _noun(metric: str) -> str:
    return (
        "reward agreement"
        if metric in AGREEMENT
        else "return"
        if metric in RETURN
        else "likelihood"
    )


def _place(standing: Standing, among: list[Standing]) -> str:
    """Name the amount of data alone, if the tasks are the same throughout."""
    comparison, tasks = standing.comparison, {each.comparison.tasks for each in among}
    return (
        f"from {comparison.size}"
        if len(tasks) == 1 and comparison.size
        else f"on {comparison.where}"
    )


def _controls(results: Results, standings: list[Standing]) -> Iterator[str]:
    if lost := [_place(each, standings) for each in standings if not each.beats_controls]:
        places = f"{listed(lost)}, " * (len(lost) < len(standings))
        yield f"{places}no learned reward beats the best control, which infers nothing"
    elif any(each.control is not None for each in standings):
        ranked = map(_standing, by_task(results, standings[0].comparison.metric))
        wins = [
            each.scores[results.reference] > each.control
            for each in ranked
            if each.control is not None and results.reference in each.scores
        ]
        if len(wins) > 1:
            share = f"{sum(wins)} of {len(wins)} single-task comparisons"
            yield f"{results.reference}'s reward scores above every control in {share}"


def _leaders(standings: list[Standing], reference: str) -> list[str]:
    """Give a clause for each standing. Only the first names the tasks, unless they differ."""
    return [
        (_place(each, standings) if i else f"on {each.comparison.where}")
        + f", {_lead(each, reference)}"
        for i, each in enumerate(standings)
    ]


def _lead(standing: Standing, reference: str) -> str:
    text, (best, *others) = measure(standing.comparison.metric).text, standing.scores
    scored = {name: f"{name} ({text(score)})" for name, score in standing.scores.items()}
    if not others:
        clause = f"{best} scores {text(standing.scores[best])}"
    elif level := standing.level:
        named = listed([scored[name] for name in level])
        rivals = f"{len(level)} others" if len(level) > MOST_NAMED else named
        clause = f"{scored[best]} is within noise of {rivals}"
        clause += f", and ahead of {scored[standing.behind]}" if standing.behind else ""
    elif standing.behind:
        clause = f"{scored[best]} is clearly ahead of {scored[standing.behind]}"
    else:
        clause = f"{scored[best]} is ahead of {scored[others[0]]}, on too few seeds to be sure"
    asides = {}
    if reference in others and scored[reference] not in clause:
        asides[reference] = standing.scores[reference]
    if standing.control is not None:
        asides["the best control"] = standing.control
    scores = listed([f"{name} at {text(score)}" for name, score in asides.items()])
    return f"{clause}, with {scores}" if scores else clause


def _worst_cases(results: Results, agreement: str, acting: str) -> Iterator[str]:
    reference, worst_cases, beaten = results.reference, [], []
    for metric in agreement, acting:
        scores = _own(results, metric)
        if len(scores) > 1 and measure(metric).comparable:
            worst = scores.loc[scores["estimate"].idxmin()]
            value = measure(metric).text(worst["estimate"])
            backwards = " (backwards)" if metric == agreement and worst["estimate"] < 0 else ""
            worst_cases.append(f"{_noun(metric)} is {value}{backwards} on {worst['where']}")
        beaten += [
            any(each.difference(reference, name).high < 0 for name in each.series)
            for each in by_task(results, metric)
            if reference in each.series and len(each.series) > 1
        ]
    if worst_cases:
        yield f"at its worst, {reference}'s {', and its '.join(worst_cases)}"
    if any(beaten):
        share = f"{sum(beaten)} of {counted(len(beaten), 'single-task comparison')}"
        yield f"a method or a control clearly beats {'it' if worst_cases else reference} in {share}"


def _cautions(results: Results) -> Iterator[str]:
    if len(lost := results.rows[~results.rows["finished"]]):
        names = list(lost["series"].unique())
        whose = listed(names) if len(names) <= MOST_NAMED else f"{len(names)} methods"
        yield f"{len(lost)} of {counted(len(results.rows), 'fit')} failed, of {whose}"
    peaks = _own(results, "two_peak_evidence")
    if tasks := list(peaks.loc[peaks["estimate"] > TWO_PEAKS, "task"].unique()):
        places = listed(tasks) if len(tasks) <= MOST_NAMED else counted(len(tasks), "task")
        yield f"the expert's actions have two peaks on {places}"
    from_file = any(run["settings"].get("demos.path", "None") != "None" for run in results.records)
    if from_file and results.metric_names and not set(AGREEMENT) & results.metric_names:
        yield "no learned reward was checked against a true one"


def _coverage(results: Results) -> Iterator[str]:
    parts: list[str] = []
    for metric, truths in COVERED.items():
        scores = _own(results, metric)
        if scores.empty or (metric == "predictive_coverage" and parts):
            continue
        low, high = (measure(metric).text(scores["estimate"].agg(end)) for end in ("min", "max"))
        part = f"{low} of {truths}" if low == high else f"{low} to {high} of {truths}"
        worst = scores.loc[scores["estimate"].idxmin()]
        if worst["estimate"] < LEVEL - COVERAGE_SLACK:
            place = f", most of all on {worst['task']}" * (scores["task"].nunique() > 1)
            part += f" ({'perhaps ' * bool(worst['high'] >= LEVEL)}overconfident{place})"
        elif worst["estimate"] > LEVEL + COVERAGE_SLACK:
            part += " (cautious)"
        parts.append(part)
    if parts:
        yield f"{results.reference}'s {LEVEL:.0%} intervals cover {listed(parts)}"


def _pairs(results: Results) -> Iterator[str]:
    ordered, right = (
        _own(results, f"pool_pairs_{name}")["estimate"] for name in ("ordered", "right")
    )
    if len(right):
        yield (
            f"on average it orders {ordered.mean():.0%} of episode pairs with confidence, "
            f"and {right.mean():.0%} of those rightly"
        )
    elif len(ordered):
        yield "it orders no pair of episodes with confidence"


def _engines(results: Results) -> Iterator[str]:
    """Say how far the reference's reward is from the exact posterior's, or else ValueWalk's."""
    for gap, ratio, other in (
        ("reward_mean_error", "reward_sd_ratio", "the exact posterior's"),
        ("reward_shift", "reward_width", "ValueWalk's"),
    ):
        gaps, ratios = (_own(results, name)["estimate"] for name in (gap, ratio))
        if len(gaps) and len(ratios):
            worst = ratios.iloc[np.abs(np.log(ratios)).argmax()]
            yield (
                f"at worst, {results.reference}'s mean reward is {gaps.max():.2f} sd "
                f"from {other}, and its sd is {worst:.2f} times as large"
            )
            return


def _own(results: Results, metric: str) -> pd.DataFrame:
    """Tabulate the reference method's score on each task and amount of data."""
    cases = [each for each in by_task(results, metric) if results.reference in each.series]
    return estimates(cases).query("series == @results.reference").dropna(subset="estimate")
