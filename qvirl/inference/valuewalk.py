"""NUTS on the weights' density, in which every draw values a successor at its own maximum.

Raising V by moving mu can be undone by lowering the lift, so the density lies along a narrow curve
that leapfrog steps follow badly. But the lifts are Gaussian given the other weights. They are
integrated out, which straightens the curve, and drawn exactly afterwards.

Without the Jacobian from weights to rewards, chains drift. With continuous actions its log is
nearly linear, and a pilot run gives its slope. A discrete maximum has kinks, across which it jumps
by many nats, and so has a mixture's. So there each successor is valued at the mode's best action,
as under `max_mean`, which makes the Jacobian constant, or for a mixture nearly so.
"""

from dataclasses import replace
from pathlib import Path
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar
from scipy import linalg

from qvirl.inference.chains import Chains, draw_until_mixed
from qvirl.inference.laplace import fit_laplace
from qvirl.inference.mixing import Nuts
from qvirl.inference.target import Position, Target
from qvirl.posterior.weights import GaussianWeights, SampledWeights, WeightPosterior
from qvirl.q.density import Density
from qvirl.q.linear_q import Weights
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.support.progress import Progress
from qvirl.support.randomness import numpy_generator

MONITORED_POINTS = 100
PILOT_DRAWS = 50
SLOPES_PER_CHAIN = 4
MOST_STORED_DRAWS = 4000


class CollapsedDensity(Target):
    """The marginal density of all but the lifts, whitened by a Gaussian approximation to it."""

    density: Density
    next_actions: Float[Array, "m act"] | None
    centre: Weights
    scale: Float[Array, "dim dim"]
    lift_offset: Float[Array, " lifts"]
    lift_gain: Float[Array, "lifts m"]
    lift_scale: Float[Array, "lifts lifts"]

    @classmethod
    def about(cls, density: Density, start: GaussianWeights) -> Self:
        prior, lifts = density.prior, density.prior.q.lift_features.shape[1]
        jacobian, precision = prior.linearise(to_device(start.mean))
        root = linalg.solve_triangular(linalg.cholesky(precision[:lifts, :lifts]), np.eye(lifts))
        pull = (prior.weight_precision * (prior.weight_mean - start.mean))[:lifts]
        gain = root @ (jacobian[:, :lifts] @ root).T @ np.asarray(prior.whitener, np.float64)
        # The start's factor is upper triangular, so its corner is a root of the marginal's.
        arrays = start.mean, start.scale[lifts:, lifts:], root @ root.T @ pull, gain, root
        fixed = None if prior.q.base.smooth_peak else prior.next_peaks(to_device(start.mean))
        return cls(density, fixed, *map(to_device, arrays))

    def weights(self, position: Position) -> Weights:
        """The weights at this position, with the lifts at their conditional mean."""
        prior, lifts = self.density.prior, len(self.lift_offset)
        weights = self.centre.at[lifts:].add(self.scale @ position)
        # The density is level in the lifts at their mean, so no gradient need pass through it.
        residuals = (
            prior.rewards(jax.lax.stop_gradient(weights), self.next_actions) - prior.reward_mean
        )
        return weights.at[:lifts].add(self.lift_offset - self.lift_gain @ residuals)

    def without_lifts(
        self, positions: Float[np.ndarray, "n dim"]
    ) -> Float[np.ndarray, "n weights"]:
        """The weights with the lifts left at the centre, which is enough for the Jacobian."""
        moves = np.pad(positions @ np.asarray(self.scale).T, ((0, 0), (len(self.lift_offset), 0)))
        return np.asarray(self.centre) + moves

    def guide(self, position: Position) -> Scalar:
        return self.density(self.weights(position), self.next_actions)

    def monitored(self, position: Position) -> Float[Array, " quantities"]:
        """Implied rewards and perturbations of Q, without the lifts' noise that would flatter."""
        prior, weights = self.density.prior, self.weights(position)
        if len(prior.actions) == 0:
            return position
        points = slice(None, None, -(-len(prior.actions) // MONITORED_POINTS))
        rewards = prior.rewards(weights, self.next_actions)
        return jnp.column_stack([rewards, prior.q.perturbations(weights)])[points].ravel()


def sample_weights(
    density: Density,
    settings: Nuts,
    key: PRNGKeyArray,
    checkpoint: str | Path | None,
    progress: Progress,
) -> WeightPosterior:
    """The Laplace approximation sets the coordinates, and the chains start at draws from it."""
    start = fit_laplace(density, progress)
    chain_key, noise_key, pilot_key = jax.random.split(key, 3)
    target, rng = CollapsedDensity.about(density, start), numpy_generator(noise_key)
    starts = rng.standard_normal((settings.chains, len(target.scale)))
    if target.next_actions is None:
        target = replace(target, density=density.with_volume_near(start.mean[None]))
        pilot = Chains(target, starts, settings, pilot_key, checkpoint)
        visited = pilot.draw(PILOT_DRAWS, "pilot", progress).positions
        spaced = np.concatenate(visited[:, :: -(-PILOT_DRAWS // SLOPES_PER_CHAIN)])
        target = replace(target, density=density.with_volume_near(target.without_lifts(spaced)))
        starts = visited[:, -1]
    trace, diagnostics = draw_until_mixed(target, starts, settings, chain_key, checkpoint, progress)

    positions = trace.positions[:, :: -(-trace.diverged.size // MOST_STORED_DRAWS)]
    noise = rng.standard_normal((*positions.shape[:2], len(target.lift_offset)))
    draws, whitened = jax.device_get(_complete(target, to_device(positions), to_device(noise)))
    sampled = SampledWeights(draws)
    anchor = sampled.mean if target.next_actions is None else start.mean
    return WeightPosterior(sampled, anchor, whitened, diagnostics)


@compiled
def _complete(
    target: CollapsedDensity,
    positions: Float[Array, "chains draws dim"],
    noise: Float[Array, "chains draws lifts"],
) -> tuple[Float[Array, "chains draws weights"], Float[Array, "chains draws m"]]:
    """Whole weights, and the whitened rewards that they imply."""

    def complete(position: Position, noise: Float[Array, " lifts"]) -> tuple[Weights, Array]:
        weights = target.weights(position).at[: len(noise)].add(target.lift_scale @ noise)
        return weights, target.density.prior.whitened(weights, target.next_actions)

    return jax.lax.map(lambda chain: jax.vmap(complete)(*chain), (positions, noise))
