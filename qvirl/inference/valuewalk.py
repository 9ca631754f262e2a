"""ValueWalk: NUTS on the exact density, with jumps between its peaks and its sets of active terms.

Laplace's approximation to each part only whitens the coordinates. The chains weigh the parts.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar
from scipy import linalg

from qvirl.inference.chains import draw_until_mixed
from qvirl.inference.link import Link
from qvirl.inference.mixing import Nuts
from qvirl.inference.model import Answer, Mixture, Model, mixture_of
from qvirl.inference.solved_q import SolvedQ
from qvirl.inference.target import Label, Position, Target
from qvirl.posterior.weights import SampledWeights
from qvirl.q.likelihood import Likelihood
from qvirl.q.linear_q import Weights
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled

MONITORED = 60
MOST_STORED_DRAWS = 4000


class Part(NamedTuple):
    """One component's map from a position to w. Spare entries are standard normal, and unused."""

    columns: Int[Array, "*parts active"]
    mean: Float[Array, "*parts active"]
    root: Float[Array, "*parts active active"]
    log_constant: Float[Array, "*parts"]
    peak: Int[Array, "*parts"]


class Tie(NamedTuple):
    """One peak's maps from [w, 1] and the rest of a position, to theta and to its Bellman error."""

    theta_by_weights: Float[Array, "*peaks weights k+1"]
    theta_by_noise: Float[Array, "*peaks weights weights"]
    error_by_weights: Float[Array, "*peaks weights k+1"]
    error_by_noise: Float[Array, "*peaks weights"]

    @classmethod
    def of(cls, link: Link) -> Self:
        kept, prior = link.shrinkage[:, None], np.column_stack([link.slopes, link.intercept])
        pull = -link.information[:, None] * prior
        pull[:, -1] += link.gradient
        theta = link.directions @ (prior + link.error * kept * pull)
        theta[:, -1] += link.centre
        noise = link.directions * np.sqrt(link.error * kept.T)
        return cls._make([theta, noise, np.sqrt(link.error) * kept * pull, np.sqrt(kept[:, 0])])


class Density(Target):
    """The joint density of w and theta. Without a likelihood of actions, that of w alone."""

    log_shares: Float[Array, " parts"]
    parts: Part
    ties: Tie | None
    likelihood: Likelihood | None
    margins: Float[Array, "segments k+1"]
    share: Scalar
    probes: Float[Array, "points k+1"]

    @classmethod
    def of(cls, model: Model, mixture: Mixture) -> Self:
        size, most = len(model.rewards.inclusions), max(len(c.columns) for c in mixture.components)
        parts = []
        for (columns, mean, root, log_evidence), peak in zip(
            mixture.components, mixture.peaks, strict=True
        ):
            spare = most - len(columns)
            padded = np.pad(columns, (0, spare), constant_values=size), np.pad(mean, (0, spare))
            constant = np.log(np.diag(root)).sum() - log_evidence
            parts.append(
                Part._make([*padded, linalg.block_diag(root, np.eye(spare)), constant, peak])
            )
        comparisons, ties = model.comparisons, [Tie.of(peak.link) for peak in model.peaks]
        return cls(
            log_shares=to_device(np.log(mixture.shares.clip(1e-30))),
            parts=_stacked(parts),
            ties=_stacked(ties) if ties else None,
            likelihood=jax.device_put(model.q.search.likelihood)
            if isinstance(model.q, SolvedQ)
            else None,
            margins=to_device(np.column_stack([comparisons.rows, comparisons.offsets])),
            share=to_device(comparisons.share),
            probes=to_device(model.rewards.at(model.rewards.inputs[:MONITORED])),
        )

    @property
    def size(self) -> int:
        return self.parts.mean.shape[-1] + (
            0 if self.ties is None else self.ties.error_by_noise.shape[-1]
        )

    def draw_label(self, key: PRNGKeyArray) -> Label:
        return jax.random.categorical(key, self.log_shares) if len(self.log_shares) > 1 else None

    def part(self, label: Label) -> Self:
        part = _chosen(self.parts, label)
        return replace(self, parts=part, ties=self.ties and _chosen(self.ties, part.peak))

    def unpack(self, position: Position) -> tuple[Float[Array, " k+1"], Weights | None, Scalar]:
        """[w, 1], theta, and the log density of their prior in the position's coordinates."""
        part, tie = self.parts, self.ties
        own, noise = jnp.split(position, [len(part.mean)])
        active = part.mean + part.root @ own
        w = (
            jnp.zeros(self.margins.shape[1], active.dtype)
            .at[part.columns]
            .set(active)
            .at[-1]
            .set(1)
        )
        log_prior = part.log_constant - active @ active / 2
        if tie is None:
            return w, None, log_prior
        error = tie.error_by_weights @ w + tie.error_by_noise * noise
        log_prior += jnp.log(tie.error_by_noise).sum() - error @ error / 2
        return w, tie.theta_by_weights @ w + tie.theta_by_noise @ noise, log_prior

    def guide(self, position: Position) -> Scalar:
        w, theta, log_prior = self.unpack(position)
        actions = 0 if self.likelihood is None or theta is None else self.likelihood(theta)
        return log_prior + actions + self.share * jax.nn.log_sigmoid(self.margins @ w).sum()

    def monitored(self, position: Position) -> Float[Array, " quantities"]:
        """Rewards at typical steps, and some of the position's own entries."""
        entries = position[:: len(position) // MONITORED + 1]
        return jnp.concatenate([self.probes @ self.unpack(position)[0], entries])


def sample_chains(model: Model, settings: Nuts, checkpoint: str | Path | None) -> Answer:
    """The draws are exact within each component. The evidence is Laplace's approximation."""
    problem = model.problem
    rng = np.random.default_rng([problem.seed, 3])
    mixture = mixture_of(model.densities(model.peaks), rng, elbo_steps=0)
    if len(model.rewards.inclusions) == 0:
        return Answer(SampledWeights(np.empty((settings.chains, settings.draws, 0))), None, 0.0, {})
    target = Density.of(model, mixture)
    starts = rng.standard_normal((settings.chains, target.size))
    trace, diagnostics = draw_until_mixed(
        target, starts, settings, problem.key(1), checkpoint, problem.progress
    )
    stride = -(-trace.diverged.size // MOST_STORED_DRAWS)
    kept = jax.tree.map(lambda x: x[:, ::stride], (trace.positions, trace.labels))
    w, thetas = jax.device_get(_unpack_all(target, *kept))
    drawn = None if thetas is None else SampledWeights(thetas)
    return Answer(SampledWeights(w[..., :-1]), drawn, mixture.log_evidence, diagnostics)


@compiled
def _unpack_all(
    target: Density, positions: Float[Array, "chains draws dim"], labels: Array | None
) -> tuple[Float[Array, "chains draws k+1"], Float[Array, "chains draws weights"] | None]:
    def chain(draws: tuple[Array, Array | None]) -> Any:
        return jax.lax.map(lambda draw: target.part(draw[1]).unpack(draw[0])[:2], draws)

    return jax.lax.map(chain, (positions, labels))


def _stacked(trees: list[Any]) -> Any:
    def stack(*arrays: np.ndarray) -> Array:
        whole = np.stack(arrays)
        return (
            jax.device_put(whole.astype(np.int32)) if whole.dtype.kind == "i" else to_device(whole)
        )

    return jax.tree.map(stack, *trees)


def _chosen(stacked: Any, index: Label) -> Any:
    """With only one to choose from, chains that run side by side can share it."""
    return jax.tree.map(lambda x: x[0] if len(x) == 1 else x[index], stacked)
