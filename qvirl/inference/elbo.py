"""QVIRL: the mixture of Gaussians that maximises the evidence lower bound (ELBO).

A natural-gradient step on a Gaussian's ELBO is a Newton step whose gradient and curvature are
averaged over that Gaussian (Opper and Archambeau, 2009). So Laplace's approximation is the start,
and the same code takes the steps.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from qvirl.inference.model import Answer, Model, mixture_of
from qvirl.inference.peaks import Peak, Search
from qvirl.inference.solved_q import SolvedQ
from qvirl.posterior.weights import GaussianWeights, SampledWeights
from qvirl.q.likelihood import Expansion
from qvirl.support.errors import (
    InputError,
    require_choice,
    require_count,
    require_finite,
    require_positive,
)

# A mixture is kept as this many draws.
DRAWS = 2000


@dataclass(frozen=True)
class Elbo:
    """Settings of the variational steps.

    Args:
        state_value: How the Bellman equation values a successor: "max_mean" at the action that is
            best for the mean of Q, or "moments" averaged over each draw's own best action.
        steps: Natural-gradient steps. Zero gives Laplace's approximation.
        pairs: The antithetic pairs of draws over which each step averages.
        learning_rate: The share of each step that is taken.
    """

    state_value: str = "max_mean"
    steps: int = 4
    pairs: int = 8
    learning_rate: float = 0.7

    def __post_init__(self) -> None:
        if None in (self.steps, self.pairs, self.learning_rate):
            raise InputError(f"steps, pairs and learning_rate must be numbers, got {self}")
        require_choice("state_value", self.state_value, ("max_mean", "moments"))
        require_count(0, steps=self.steps)
        require_count(pairs=self.pairs)
        require_positive(learning_rate=self.learning_rate)
        if self.learning_rate > 1:
            raise InputError(f"learning_rate is a share of a step, so not {self.learning_rate}")


def fit_gaussians(model: Model, settings: Elbo) -> Answer:
    """A lone Gaussian is returned as it is, and a mixture of them as draws."""
    rng, peaks = np.random.default_rng([model.problem.seed, 3]), model.peaks
    if isinstance(model.q, SolvedQ):
        peaks = [ascend(model.q.search, peak, settings, rng) for peak in peaks]
    mixture = mixture_of(model.densities(peaks), rng, settings.steps)
    size = len(model.rewards.inclusions)
    model.problem.progress("elbo", 1, 1, {"elbo": mixture.log_evidence})

    if len(mixture.components) == 1:
        (only,) = mixture.components
        mean = only.whole(np.zeros(len(only.columns)), size)
        root = (only.whole(np.eye(len(only.columns)), size) - mean).T
        theta = None
        if peaks:
            link = peaks[0].link
            theta = GaussianWeights(link.theta(mean, 0.0), link.theta_root(root))
        return Answer(GaussianWeights(mean, root), theta, mixture.log_evidence, {})

    weights, thetas = [], []
    counts = rng.multinomial(DRAWS, mixture.shares)
    for component, index, count in zip(mixture.components, mixture.peaks, counts, strict=True):
        weights.append(component.whole(rng.standard_normal((count, len(component.columns))), size))
        if peaks:
            link = peaks[index].link
            thetas.append(link.theta(weights[-1], rng.standard_normal((count, len(link.centre)))))
    drawn = [SampledWeights(np.vstack(x, dtype=np.float32)[None]) for x in (weights, thetas) if x]
    return Answer(drawn[0], drawn[1] if peaks else None, mixture.log_evidence, {})


def ascend(search: Search, peak: Peak, settings: Elbo, rng: np.random.Generator) -> Peak:
    """Climb the ELBO of one peak's Gaussian. A step that lowers it is tried again, half as long.

    The same noise serves every step, so that their scores can be compared.
    """
    noise = rng.normal(size=(settings.pairs, len(peak.mean) + len(peak.theta)))
    rate = settings.learning_rate

    def scored(peak: Peak) -> tuple[Peak, Expansion, Float[np.ndarray, "draws weights"]]:
        offsets = noise @ peak.link.theta_root(peak.root).T
        draws = peak.theta + np.vstack([offsets, -offsets])
        averaged = search.likelihood.expand(draws)
        require_finite({"the ELBO": averaged.value}, "elbo", 0)
        return (
            peak.raised(float(np.mean([averaged(x) - peak.expansion(x) for x in draws]))),
            averaged,
            draws,
        )

    if settings.steps == 0:
        return peak
    best, averaged, draws = scored(peak)
    if settings.state_value == "moments":
        successors = np.mean([search.equation.greedy(draw) for draw in draws], axis=0)
        solution = search.equation.solve(successors)
        best, averaged, _ = scored(search.update(successors, solution, best.expansion, best))
    for _ in range(settings.steps):
        expansion = best.expansion.towards(averaged, rate)
        trial = scored(search.update(best.successors, best.solution, expansion, best))
        if trial[0].log_evidence > best.log_evidence:
            best, averaged, _ = trial
        else:
            rate /= 2
    return best
