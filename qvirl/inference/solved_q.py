"""Q as the Bellman solve gives it, in a basis that grows for as long as the data support it."""

from dataclasses import dataclass, replace
from typing import Self

import jax
import numpy as np
from jaxtyping import Bool
from scipy import special, stats

from qvirl.cloning.features import NAMED_FEATURES
from qvirl.cloning.residuals import mean_where
from qvirl.cloning.validation import FEWEST_DEMONSTRATIONS, CrossValidation
from qvirl.data.forms import Form
from qvirl.inference.cloned_q import as_q_network, conventional_beta, typical_variance
from qvirl.inference.peaks import Peak, Search, distinct
from qvirl.inference.problem import Problem
from qvirl.q.bellman import BellmanEquation
from qvirl.q.landmarks import Landmarks
from qvirl.q.likelihood import Likelihood
from qvirl.q.linear_q import LinearQ, QBasis, Theta
from qvirl.q.q_network import AnyQNetwork
from qvirl.reward.basis import RewardBasis
from qvirl.reward.priors import SparsePrior

# Radial functions cannot tile a state space of more dimensions than this.
MOST_DIMENSIONS = 8
MOST_WEIGHTS = 1700
FEWEST_LANDMARKS = 32
# In nats. A larger basis has less bias, so it is taken unless the evidence clearly falls.
CLEAR_FALL, CLEAR_RISE = 5.0, 2.0
# Of variances. The errors of a finite basis have not been seen to go beyond this.
LARGEST_ERROR_RATIO = 100.0
# The penalties on the weights of the state's monomials, of the constant, and of the landmarks.
RIDGES = 1e-10, 1e-13, 2.5e-7
# The least variance of the expert's noise, in model units.
LEAST_VARIANCE = 1e-6
# In half-widths of the bounds. Actions pile up at a bound if more lie on it than this near to it.
EDGE = 0.15


@dataclass(frozen=True)
class SolvedQ:
    basis: QBasis
    search: Search
    peaks: list[Peak]

    @property
    def log_evidence(self) -> float:
        return float(special.logsumexp([peak.log_evidence for peak in self.peaks]))

    @property
    def highest(self) -> Peak:
        return max(self.peaks, key=lambda peak: peak.log_evidence)

    @classmethod
    def of(cls, problem: Problem, rewards: RewardBasis) -> Self:
        network, variance = _base_network(problem)
        beta = problem.beta or conventional_beta(problem, variance, rewards)
        counts, rng = _landmark_counts(problem, network), np.random.default_rng([problem.seed, 1])
        best: Self | None = None
        for index, count in enumerate(counts):
            basis, search = _search(problem, rewards, network, count, beta)
            peaks = [search.from_base()] if best is None else best._carried_to(search)
            # Small bases are cheap to search, but the smallest may not express another peak's Q.
            if index in (min(1, len(counts) - 1), 2):
                peaks = search.with_others(peaks, rng)
            grown = cls(basis, search, peaks)
            evidence = {"log_evidence": grown.log_evidence}
            problem.progress("bellman", index + 1, len(counts) + 1, evidence)
            # Monomials alone only give a start: their large errors can pass for a good fit.
            if best and index > 1 and grown.log_evidence < best.log_evidence - CLEAR_FALL:
                break
            best = grown
            if index > 1 and best._needs_its_error():
                break
        assert best is not None
        best = best._stiffened()
        problem.progress("bellman", len(counts) + 1, len(counts) + 1, {})
        return best

    def log_action_volume(self, problem: Problem) -> float:
        """By this much the actions' log density is higher in model units than in the user's."""
        form = Form(getattr(self.basis.network, "form", Form.DISCRETE))
        uncensored = form.censored_side(problem.examples.actions) == 0
        return float(uncensored.sum(0) @ np.log(problem.units.actions.scale, dtype=float))

    def explains_the_expert(self, problem: Problem) -> bool:
        """Whether the expert is so nearly Boltzmann in this Q that its actions are evidence."""
        return not (self._needs_its_error() or self._is_beaten_by_cloning(problem))

    def _needs_its_error(self) -> bool:
        """Whether the Bellman error, and not the reward, is what fits the actions.

        It then dwarfs the residual, and gives most of Q's lead over a policy blind to the state.
        """
        peak, terms = self.highest, self.search.likelihood.terms
        if peak.link.error <= LARGEST_ERROR_RATIO * peak.residual or len(terms(peak.theta)) == 0:
            return False
        solved = peak.solved_theta(peak.mean)
        steps = [terms(theta) for theta in (0 * solved, solved, peak.theta)]
        # Trimmed, because a few states where the solved Q is not concave would decide a mean.
        flat, alone, fitted = stats.trim_mean(steps, 0.1, axis=1)
        return bool(fitted - alone > (fitted - flat) / 2)

    def _is_beaten_by_cloning(self, problem: Problem) -> bool:
        """Whether a network predicts unseen actions clearly better than Q fits them."""
        demos, form, cloning = problem.examples, problem.form, problem.settings.cloning
        if len(demos) < FEWEST_DEMONSTRATIONS or not problem.features.hidden:
            return False
        validation = CrossValidation(demos, problem.features, form, cloning, problem.key(0))
        policy = validation.fit_without(0, decay=sorted(cloning.decays)[len(cloning.decays) // 2])
        rows, likelihood = np.flatnonzero(validation.held_out[0]), self.search.likelihood
        states, actions = demos.states(rows), demos.actions[rows]
        errors = np.asarray(validation.predict(policy, states)) - actions
        variance = mean_where(errors**2, form.censored_side(actions) == 0) + LEAST_VARIANCE
        basis = QBasis(as_q_network(policy, variance, form), Landmarks.spread_over(states, 0))
        cloned = Likelihood(basis.at(states), actions, likelihood.misfit)
        lead = cloned.terms(basis.spread(0, 0, 0)) - likelihood.terms(self.highest.theta)[rows]
        return bool(lead.mean() > 2 * lead.std() / np.sqrt(len(lead)))

    def _stiffened(self) -> Self:
        """With a curvature that varies less between states, if the evidence prefers that."""
        equation = self.search.equation
        if equation.q.curvature_features.shape[1] == 1 or equation.q.curvature_count == 0:
            return self
        stiffer = replace(equation, curvature_stiffness=10 * equation.curvature_stiffness)
        search = replace(self.search, equation=stiffer)
        other = replace(self, search=search, peaks=self._carried_to(search))
        return other if other.log_evidence > self.log_evidence + CLEAR_RISE else self

    def _carried_to(self, search: Search) -> list[Peak]:
        """The same peaks in a larger basis."""
        peaks: list[Peak] = []
        for peak in sorted(self.peaks, key=lambda peak: -peak.log_evidence):
            theta = _same_q(peak.theta, self.search.equation.q, search.equation)
            like = peak._replace(link=peaks[0].link) if peaks else peak
            peaks.append(search.settle(theta, peak.successors, like, peaks))
        return distinct(peaks)


def can_solve(problem: Problem) -> bool:
    """Whether there is a basis that covers the states and is small enough to solve in.

    A mixture has none: it is not linear in its weights, and a first-order solve is overconfident.
    """
    if not (problem.settings.bellman and len(problem.sample)) or problem.components > 1:
        return False
    if problem.features.hidden and problem.demos.observation_dim > MOST_DIMENSIONS:
        return False
    return _weight_count(_base_network(problem)[0], 0) <= MOST_WEIGHTS


def _base_network(problem: Problem) -> tuple[AnyQNetwork, float]:
    """A flat Q-function whose features are monomials, and the variance of its policy."""
    demos, form = problem.examples, problem.form
    actions = (
        demos.actions if len(demos) > 1 else problem.units.model_actions(problem.sample.actions)
    )
    variance = np.mean(actions.astype(float) ** 2, axis=0) + 0.01
    if form in (Form.SATURATING, Form.SQUASHED):
        sizes = np.abs(demos.actions)
        on_bounds, near_bounds = (sizes >= 1).sum(), (sizes > 1 - EDGE).sum()
        form = Form.SATURATING if 2 * on_bounds > near_bounds else Form.TRUNCATED
    monomials = NAMED_FEATURES["quadratic"].init(
        problem.key(0), demos.observation_dim, len(variance)
    )
    network = as_q_network(jax.tree.map(lambda x: 0 * x, monomials), variance, form)
    return network, typical_variance(variance, form)


def _weight_count(network: AnyQNetwork, landmarks: int) -> int:
    blank = Landmarks(np.empty((landmarks, 0)), np.empty((landmarks, landmarks)))
    return len(QBasis(network, blank, free_curvature=True).spread(0, 0, 0))


def _landmark_counts(problem: Problem, network: AnyQNetwork) -> list[int]:
    """The sizes to try. Past the first two, the weights may be two thirds of the transitions."""
    most, counts = problem.features.landmarks, [0]
    while counts[-1] < most:
        count = min(max(2 * counts[-1], FEWEST_LANDMARKS), most)
        limit = MOST_WEIGHTS if len(counts) == 1 else min(MOST_WEIGHTS, len(problem.sample) * 2 / 3)
        if _weight_count(network, count) > limit:
            break
        counts.append(count)
    return counts


def _free_gains(problem: Problem, rewards: RewardBasis) -> list[Bool[np.ndarray, " k+1"]]:
    """The groups of the basis's columns whose scale, relative to Q's, the data choose."""
    prior, every = problem.prior, np.ones(len(rewards.inclusions) + 1, bool)
    if isinstance(prior, SparsePrior) and prior.remainder is None:
        smooth = np.arange(len(every)) >= rewards.named_count
        smooth[-1] = False
        return [~smooth, smooth]
    return [every] if problem.beta is None or isinstance(prior, SparsePrior) else []


def _search(
    problem: Problem, rewards: RewardBasis, network: AnyQNetwork, landmarks: int, beta: float
) -> tuple[QBasis, Search]:
    """Q's basis with this many landmarks, and the search for the posterior's peaks in it."""
    steps, z = problem.units.to_model(problem.sample), problem.sample.inputs
    tiling = Landmarks.tiling(steps.observations, landmarks)
    basis, features = QBasis(network, tiling, free_curvature=True), rewards.at(z)
    equation = BellmanEquation(
        q=basis.at(steps.observations),
        actions=steps.actions,
        next_q=basis.at(steps.next_observations),
        discounts=steps.discounts(problem.gamma),
        features=features,
        roughness=basis.spread(*RIDGES),
    )
    demos = problem.examples
    misfit = np.full(demos.action_dim, LEAST_VARIANCE, np.float32)
    return basis, Search(
        equation=equation,
        likelihood=Likelihood(demos.map_states(basis), demos.actions, misfit),
        prior_sd=np.sqrt(rewards.inclusions).clip(1e-6),
        first_gain=beta,
        free_gains=_free_gains(problem, rewards),
        left_out=float(rewards.left_out_variance(z, features).mean()),
        most_rounds=problem.settings.steps,
    )


def _same_q(theta: Theta, q: LinearQ, equation: BellmanEquation) -> Theta:
    """The weights that come closest, in the equation's basis, to what theta gives in q's."""
    ridges = np.split(equation.ridge, equation.q.edges[1:-1])
    parts = zip(equation.q.feature_blocks(), q.perturbations(theta).T, ridges, strict=True)
    return np.concatenate([np.linalg.solve(x.T @ x + np.diag(r), x.T @ y) for x, y, r in parts])
