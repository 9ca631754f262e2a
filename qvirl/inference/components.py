"""The reward's posterior as a mixture of Gaussians, one for each set of active terms.

Given which sparse weights are not zero, the posterior is log-concave and a Gaussian suits it. A
Markov chain visits the sets in proportion to their evidence, so the mixture need not list them all.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg, special

from qvirl.inference.link import Factor
from qvirl.reward.comparison import Comparisons

Active = frozenset[int]
Nodes = Float[np.ndarray, " nodes"]

# Climbs from the most promising single terms find the modes, and the chains start at those.
CLIMBS, CHAINS, WARM_UP, VISITS, THINNING = 16, 24, 10, 10, 4
NODES, NODE_WEIGHTS = special.roots_hermitenorm(7)


class Component(NamedTuple):
    """N(mean, root root') over the weights in `columns`. All the others are zero."""

    columns: Int[np.ndarray, " active"]
    mean: Float[np.ndarray, " active"]
    root: Float[np.ndarray, "active active"]
    log_evidence: float

    def whole(
        self, noise: Float[np.ndarray, "*draws active"], size: int
    ) -> Float[np.ndarray, "*draws k"]:
        """Every weight, as a function of standard normals."""
        weights = np.zeros((*noise.shape[:-1], size))
        weights[..., self.columns] = self.mean + noise @ self.root.T
        return weights


@dataclass(frozen=True)
class RewardDensity:
    """The prior on w, times the actions' likelihood at one peak, times the comparisons'."""

    inclusions: Float[np.ndarray, " k"]
    actions: Factor
    comparisons: Comparisons
    _fitted: dict[Active, tuple[Component, Float[np.ndarray, " optional"]]] = field(
        default_factory=dict, init=False
    )

    def mixture(
        self, rng: np.random.Generator, chains: int = CHAINS
    ) -> tuple[list[Component], Float[np.ndarray, " sets"], float]:
        """Laplace's approximation for each set that is visited, its share, and the log evidence."""
        if len(self._optional) == 0:
            component = self._visit(frozenset())[0]
            return [component], np.ones(1), component.log_evidence
        firsts = np.argsort(-self._visit(frozenset())[1])[:CLIMBS]
        modes = list(dict.fromkeys(self._climb(frozenset([int(term)])) for term in firsts))
        chances = special.softmax([self._log_posterior(mode) for mode in modes])
        walks = [self._walk(modes[i], rng) for i in rng.choice(len(modes), chains, p=chances)]
        visits = Counter(active for walk in walks for active in walk)
        sets, shares = list(visits), np.array(list(visits.values())) / visits.total()
        # Capture and recapture: the visited sets have a known mass, and their share of the whole is
        # how often a chain is in a set that another chain found too.
        finders = Counter(active for walk in walks for active in set(walk))
        recaptured = max(shares @ [finders[active] > 1 for active in sets], 1 / visits.total())
        known = special.logsumexp([self._log_posterior(active) for active in sets])
        log_evidence = known - np.log(recaptured)
        return [self._visit(active)[0] for active in sets], shares, float(log_evidence)

    def laplace(
        self, columns: Int[np.ndarray, " active"], start: Float[np.ndarray, " active"]
    ) -> Component:
        """The Gaussian at the mode."""
        component = Component(columns, start, np.zeros((len(columns), 0)), -np.inf)
        for _ in range(50):
            component, promised = self._newton_step(component, np.zeros(1), np.ones(1))
            if promised < 0.01:
                break
        return component

    def maximise_elbo(self, component: Component, steps: int) -> Component:
        """Natural-gradient steps, with each comparison's expectation taken by quadrature."""
        for _ in range(steps if len(self.comparisons.rows) else 0):
            component, _ = self._newton_step(component, NODES, NODE_WEIGHTS / NODE_WEIGHTS.sum())
        return component

    def _newton_step(
        self, component: Component, nodes: Nodes, node_weights: Nodes
    ) -> tuple[Component, float]:
        """The next Gaussian, and the gain that the step promised. One node gives Laplace's step."""
        columns, mean = component.columns, component.mean
        rows, share = self._columns[columns].T, self.comparisons.share
        precision = self.actions.precision[np.ix_(columns, columns)] + np.eye(len(columns))
        shift, offsets = self.actions.shift[columns], self.comparisons.offsets[:, None]
        if len(nodes) > 1:
            offsets = offsets + np.linalg.norm(rows @ component.root, axis=1)[:, None] * nodes

        def log_density(w: Float[np.ndarray, " active"]) -> float:
            compared = special.log_expit((rows @ w)[:, None] + offsets) @ node_weights
            return self.actions.constant + w @ (shift - precision @ w / 2) + share * compared.sum()

        losing = special.expit(-(rows @ mean)[:, None] - offsets)
        scaled = rows * np.sqrt(share * (losing * (1 - losing)) @ node_weights)[:, None]
        upper = linalg.cholesky(precision + scaled.T @ scaled, check_finite=False)
        root = linalg.lapack.dtrtri(upper)[0] if len(upper) else upper
        pull = (shift - precision @ mean + share * (losing @ node_weights) @ rows) @ root
        step, before = root @ pull, log_density(mean)
        for _ in range(30):
            if (value := log_density(mean + step)) >= before:
                break
            step = step / 2
        if len(nodes) > 1:
            # The quadrature has averaged the comparisons over the spread. This averages the rest.
            value += (len(columns) - np.sum(precision @ component.root * component.root)) / 2
        volume = np.log(np.diag(component.root if len(nodes) > 1 else root)).sum()
        return Component(columns, mean + step, root, value + volume), pull @ pull / 2

    @cached_property
    def _columns(self) -> Float[np.ndarray, "k segments"]:
        return np.ascontiguousarray(self.comparisons.rows.T)

    @cached_property
    def _optional(self) -> Int[np.ndarray, " optional"]:
        return np.flatnonzero((self.inclusions > 0) & (self.inclusions < 1))

    def _log_posterior(self, active: Active, near: Component | None = None) -> float:
        chances = self.inclusions[self._optional]
        log_prior = np.log1p(-chances).sum() + special.logit(chances[list(active)]).sum()
        return self._visit(active, near)[0].log_evidence + log_prior

    def _visit(
        self, active: Active, near: Component | None = None
    ) -> tuple[Component, Float[np.ndarray, " optional"]]:
        """A set's Gaussian, and the approximate log odds of switching each optional term."""
        if active not in self._fitted:
            chosen = self._optional[sorted(active)]
            columns = np.concatenate([chosen, np.flatnonzero(self.inclusions == 1)])
            start = np.zeros(len(self.inclusions))
            if near is not None:
                start[near.columns] = near.mean
            component = self.laplace(columns, start[columns])
            self._fitted[active] = component, self._switching_odds(component, sorted(active))
        return self._fitted[active]

    def _switching_odds(
        self, component: Component, active: list[int]
    ) -> Float[np.ndarray, " optional"]:
        """From the density's expansion at this set's mode, so they cost no further fit."""
        (columns, mean, root, _), optional = component, self._optional
        rows, candidates = self._columns[columns].T, self._columns[optional]
        losing = special.expit(-rows @ mean - self.comparisons.offsets)
        curvature = self.comparisons.share * losing * (1 - losing)
        coupling = self.actions.precision[np.ix_(optional, columns)]
        pull = self.actions.shift[optional] - coupling @ mean
        pull += self.comparisons.share * candidates @ losing
        explained = (coupling + candidates @ (curvature[:, None] * rows)) @ root
        own = self.actions.precision[optional, optional] + np.square(candidates) @ curvature
        precision = 1 + (own - (explained**2).sum(1)).clip(0)
        log_odds = (pull**2 / precision - np.log(precision)) / 2
        log_odds += special.logit(self.inclusions[optional])
        variance = (root[: len(active)] ** 2).sum(1)
        log_odds[active] = -(mean[: len(active)] ** 2 / variance + np.log(variance)) / 2
        log_odds[active] -= special.logit(self.inclusions[optional[active]])
        return log_odds

    def _climb(self, active: Active) -> Active:
        while True:
            component, log_odds = self._visit(active)
            better = active ^ {int(log_odds.argmax())}
            if self._log_posterior(better, component) <= self._log_posterior(active):
                return active
            active = better

    def _walk(self, active: Active, rng: np.random.Generator) -> list[Active]:
        path = [active]
        for _ in range(WARM_UP + VISITS * THINNING):
            path.append(self._move(path[-1], rng))
        return path[WARM_UP + 1 :: THINNING]

    def _move(self, active: Active, rng: np.random.Generator) -> Active:
        """Metropolis-Hastings, with switches proposed by their odds (Zanella, 2020)."""

        def log_chances(log_odds: Float[np.ndarray, " optional"]) -> Float[np.ndarray, " optional"]:
            logs = special.log_expit(log_odds)
            return logs - np.logaddexp.reduce(logs)

        component, log_odds = self._visit(active)
        forth = log_chances(log_odds)
        term = int(np.argmax(forth + rng.gumbel(size=len(forth))))
        # Staying put at times keeps the size of the set from alternating between odd and even.
        if rng.random() < 0.1:
            return active
        other = active ^ {term}
        back = log_chances(self._visit(other, component)[1])
        gain = self._log_posterior(other) - self._log_posterior(active) + back[term] - forth[term]
        return other if np.log(rng.random()) < gain else active
