"""The model that both engines fit: a prior on the reward's weights, and two likelihoods."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import special

from qvirl.data.forms import Form
from qvirl.inference.cloned_q import ClonedQ
from qvirl.inference.components import Component, RewardDensity
from qvirl.inference.link import Factor
from qvirl.inference.peaks import Peak
from qvirl.inference.problem import Problem
from qvirl.inference.solved_q import SolvedQ, can_solve
from qvirl.posterior.weights import WeightDistribution
from qvirl.reward.basis import Remainder, RewardBasis, reward_basis
from qvirl.reward.comparison import Comparisons, differences, persistence, segments_of
from qvirl.reward.terms import Terms

KERNEL_INPUTS = 600
# Actions can reveal fine detail in a smooth remainder. Comparisons, averaged over segments, cannot.
FINE_REMAINDER = Remainder(eigenfunctions=160, length=0.3, size=0.1)
COARSE_REMAINDER = Remainder(eigenfunctions=24, length=1.0, size=0.3)
# At the usual temperature, a reward from the prior differs between steps by this many log odds.
TYPICAL_LOG_ODDS = 0.9
PERSISTENCE_POWER = 0.25


class Mixture(NamedTuple):
    """Gaussians over the reward's weights, each with its share and the index of its peak."""

    components: list[Component]
    shares: Float[np.ndarray, " components"]
    peaks: list[int]
    log_evidence: float


class Answer(NamedTuple):
    """An engine's distributions over the reward's weights and, if Q was solved for, over Q's."""

    weights: WeightDistribution
    thetas: WeightDistribution | None
    log_evidence: float
    diagnostics: dict[str, float]


@dataclass(frozen=True)
class Model:
    """`unused_evidence` is that of a solved Q that was set aside. It keeps priors comparable."""

    problem: Problem
    rewards: RewardBasis
    q: SolvedQ | ClonedQ
    comparisons: Comparisons
    beta: float
    unused_evidence: float = 0.0

    @property
    def peaks(self) -> list[Peak]:
        return self.q.peaks if isinstance(self.q, SolvedQ) else []

    def densities(self, peaks: list[Peak]) -> list[RewardDensity]:
        """The density of the reward's weights at each of these peaks, with Q's integrated out."""
        inclusions = self.rewards.inclusions
        factors = [peak.link.factor() for peak in peaks] or [
            Factor.flat(len(inclusions), self.unused_evidence)
        ]
        return [RewardDensity(inclusions, factor, self.comparisons) for factor in factors]


def build_model(problem: Problem) -> Model:
    """With Q solved for where that is possible and explains the expert, and otherwise cloned."""
    unused_evidence = 0.0
    if can_solve(problem):
        rewards = _basis(problem, FINE_REMAINDER)
        problem.progress("prior", 1, 1, {})
        solved = SolvedQ.of(problem, rewards)
        if solved.explains_the_expert(problem):
            return _with_solved_q(problem, rewards, solved)
        unused_evidence = solved.log_evidence - solved.log_action_volume(problem)
    rewards, comparisons = comparison_model(problem)
    cloned = ClonedQ.of(problem, rewards)
    return Model(problem, rewards, cloned, comparisons, cloned.beta, unused_evidence)


def comparison_model(problem: Problem, effort: bool = True) -> tuple[RewardBasis, Comparisons]:
    """The prior's basis and the comparisons, where the actions say nothing of the reward."""
    # A cost on every action at once is too many small terms for comparisons to find one by one.
    actions = problem.demos.action_dim
    pooled = effort and actions > 1 and problem.form is not Form.DISCRETE
    rewards = _basis(problem, COARSE_REMAINDER, pooled_actions=actions if pooled else 0)
    if (named := rewards.named) is not None and isinstance(terms := named.features, Terms):
        # Otherwise habits of the expert's gait, which set it apart too, would pass for its aims.
        sizes = persistence(terms, problem.kinds) ** PERSISTENCE_POWER
        factors = np.r_[sizes, sizes, np.ones(len(terms.last_names))]
        rewards = replace(rewards, named=replace(named, sd=named.sd * factors))
    return rewards, _comparisons(problem, rewards)


def mixture_of(
    densities: list[RewardDensity], rng: np.random.Generator, elbo_steps: int
) -> Mixture:
    """Each peak's components, weighted by its evidence."""
    components, peaks, evidences = [], [], []
    for index, density in enumerate(densities):
        found, within, log_evidence = density.mixture(rng)
        better = [density.maximise_elbo(component, elbo_steps) for component in found]
        gains = [
            new.log_evidence - old.log_evidence for new, old in zip(better, found, strict=True)
        ]
        components += better
        peaks += [index] * len(found)
        evidences.append(log_evidence + np.log(within) + gains)
    shares = special.softmax(logs := np.concatenate(evidences))
    return Mixture(components, shares, peaks, float(special.logsumexp(logs)))


def _basis(problem: Problem, remainder: Remainder, pooled_actions: int = 0) -> RewardBasis:
    inputs = problem.sample[:KERNEL_INPUTS].inputs.astype(float)
    names = problem.units.coordinate_names(discrete=problem.form is Form.DISCRETE)
    return reward_basis(
        problem.prior, problem.demos, problem.kinds, inputs, names, remainder, pooled_actions
    )


def _comparisons(problem: Problem, rewards: RewardBasis) -> Comparisons:
    strength = min(problem.settings.comparisons, sum(len(segments_of(k)) for k in problem.kinds))
    margins = np.empty((0, len(rewards.inclusions) + 1))
    if strength and len(problem.demos):
        rng = np.random.default_rng([problem.seed, 2])
        margins = differences(rewards, problem.demos, problem.kinds, rng)
    return Comparisons.of(margins, strength, rewards.spread / TYPICAL_LOG_ODDS)


def _with_solved_q(problem: Problem, rewards: RewardBasis, solved: SolvedQ) -> Model:
    peak = solved.highest
    gains = peak.link.gains
    beta = problem.beta or float(gains[-1])
    rewards = rewards.scaled(named=gains[0] / beta, smooth=gains[-2] / beta)
    usual, factor, sd = _comparisons(problem, rewards), peak.link.factor(), solved.search.prior_sd
    if len(usual.rows) == 0:
        return Model(problem, rewards, solved, usual, beta)

    # The actions fix the reward's scale. At the temperature of highest evidence, the comparisons
    # pull it neither up nor down.
    def at(log_factor: float) -> Comparisons:
        scale = np.exp(log_factor)
        return Comparisons(
            scale * usual.rows, scale * usual.offsets, usual.share, usual.temperature / scale
        )

    def evidence(log_factor: float) -> float:
        dense = Factor(factor.precision * np.outer(sd, sd), factor.shift * sd, 0.0)
        comparisons = at(log_factor)
        density = RewardDensity(
            np.ones(len(sd)), dense, comparisons._replace(rows=comparisons.rows * sd)
        )
        return density.laplace(np.arange(len(sd)), peak.mean / sd).log_evidence - log_factor**2 / 2

    return Model(problem, rewards, solved, at(max(np.arange(-4, 4.1, 0.5), key=evidence)), beta)
