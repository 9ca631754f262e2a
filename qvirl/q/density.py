"""The log density over Q's weights: the one model that the engines approximate or sample."""

from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar
from scipy import linalg

from qvirl.q.family import action_values, implied_reward
from qvirl.q.likelihood import Likelihood
from qvirl.q.linear_q import LinearQ, Weights
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled


class PriorLinearisation(NamedTuple):
    """The prior's term about some weights, with the whitened rewards u taken as linear."""

    jacobian: Float[np.ndarray, "m weights"]
    precision: Float[np.ndarray, "weights weights"]


class WeightPrior(eqx.Module):
    """The reward prior on the evaluation set, and the vague prior on the last layers."""

    q: LinearQ
    actions: Float[Array, "m act"]
    next_q: LinearQ
    discounts: Float[Array, " m"]
    reward_mean: Float[Array, " m"]
    whitener: Float[Array, "m m"]
    weight_mean: Weights
    weight_precision: Weights

    def rewards(
        self, weights: Weights, next_actions: Float[Array, "m act"] | None = None
    ) -> Float[Array, " m"]:
        """The implied rewards, valuing each successor at its best action or at the given one."""
        successors = self.next_q(weights)
        values = (
            successors.value if next_actions is None else action_values(successors, next_actions)
        )
        return implied_reward(action_values(self.q(weights), self.actions), values, self.discounts)

    def next_peaks(self, weights: Weights) -> Float[Array, "m act"]:
        return jax.vmap(lambda q: q.peak)(self.next_q(weights))

    def whitened(
        self, weights: Weights, next_actions: Float[Array, "m act"] | None = None
    ) -> Float[Array, " m"]:
        return self.whitener @ (self.rewards(weights, next_actions) - self.reward_mean)

    def __call__(
        self, weights: Weights, next_actions: Float[Array, "m act"] | None = None
    ) -> Scalar:
        vague = self.weight_precision @ (weights - self.weight_mean) ** 2
        return -(jnp.sum(self.whitened(weights, next_actions) ** 2) + vague) / 2

    def linearise(self, weights: Weights) -> PriorLinearisation:
        reward_jacobian = np.asarray(self._reward_jacobian(weights), np.float64)
        jacobian = np.asarray(self.whitener, np.float64) @ reward_jacobian
        return PriorLinearisation(jacobian, jacobian.T @ jacobian + np.diag(self.weight_precision))

    def volume_slope(self, weights: Weights) -> Weights:
        """The gradient of log det(precision) / 2: the volume that rewards give to the weights."""
        jacobian, precision = self.linearise(weights)
        whitened = linalg.solve(precision, jacobian.T, assume_a="pos").T
        return self._jacobian_slope(
            weights, to_device(np.asarray(self.whitener, float).T @ whitened)
        )

    @compiled
    def _jacobian_slope(self, weights: Weights, cotangent: Float[Array, "m weights"]) -> Weights:
        return jax.vjp(lambda w: self._reward_jacobian(w), weights)[1](cotangent)[0]

    @compiled
    def _reward_jacobian(self, weights: Weights) -> Float[Array, "m weights"]:
        def total(here: Array, there: Array) -> Scalar:
            q_values = action_values(self.q.perturbed(here), self.actions)
            return implied_reward(
                q_values, self.next_q.perturbed(there).value, self.discounts
            ).sum()

        here, there = jax.grad(total, argnums=(0, 1))(
            self.q.perturbations(weights), self.next_q.perturbations(weights)
        )
        return self.q.pull_back(here) + self.next_q.pull_back(there)


class Density(eqx.Module):
    """`decay` is the policy's weight decay. The demonstrations chose it, so it is data.

    The prior is a density over rewards, so one over weights needs a Jacobian. `volume_slope` is its
    log, taken as linear. It is zero for finding the most probable reward, and wherever the
    successors' actions are fixed.
    """

    likelihood: Likelihood
    decay: Weights
    prior: WeightPrior
    volume_slope: Weights

    def with_volume_near(self, weights: Float[np.ndarray, "n weights"]) -> "Density":
        slopes = [self.prior.volume_slope(to_device(point)) for point in weights]
        return replace(self, volume_slope=to_device(np.mean(slopes, axis=0)))

    def __call__(
        self, weights: Weights, next_actions: Float[Array, "m act"] | None = None
    ) -> Scalar:
        penalty = self.decay @ (weights - self.prior.weight_mean) ** 2 / 2
        prior = self.prior(weights, next_actions) + self.volume_slope @ weights
        return self.likelihood(weights) - penalty + prior

    def precision(self, weights: Weights) -> Float[np.ndarray, "weights weights"]:
        """Minus the Hessian, in the Gauss-Newton approximation."""
        from_demonstrations = self.likelihood.information(weights) + np.diag(self.decay)
        return self.prior.linearise(weights).precision + from_demonstrations
