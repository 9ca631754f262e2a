"""What the model needs of Q(s, .) at one state. Callers map over states."""

from abc import abstractmethod
from typing import Self

import equinox as eqx
import jax
from jaxtyping import Array, Float, Scalar

Action = Float[Array, " act"]
Perturbation = Float[Array, " outputs"]


class QFamily(eqx.Module):
    """`value` is V(s), the maximum over actions. The engines differentiate the rest."""

    value: Scalar

    @abstractmethod
    def __call__(self, action: Action) -> Scalar: ...

    @property
    @abstractmethod
    def peak(self) -> Action:
        """The action at which Q equals `value`."""

    @abstractmethod
    def log_likelihood(self, action: Action, beta: Scalar, misfit: Action) -> Scalar:
        """The Boltzmann log pi(action), averaged over errors in the peak of variance `misfit`."""

    @abstractmethod
    def perturb(self, perturbation: Perturbation) -> Self:
        """Q plus a change in [its value, its slopes, its curvature]. The first moves all of Q."""

    def greedy(self, perturbation: Perturbation, low: Action, high: Action) -> Action:
        """The best action after a perturbation, between these limits."""
        return self.perturb(perturbation).peak.clip(low, high)


def action_values(qs: QFamily, actions: Float[Array, "n act"]) -> Float[Array, " n"]:
    """Q(s, a) for Q-functions stacked along a leading axis."""
    return jax.vmap(lambda q, action: q(action))(qs, actions)


def log_likelihoods(
    qs: QFamily, actions: Float[Array, "n act"], beta: Scalar, misfit: Action
) -> Float[Array, " n"]:
    return jax.vmap(lambda q, action: q.log_likelihood(action, beta, misfit))(qs, actions)


def implied_reward(q: Scalar, next_value: Scalar, discount: Scalar) -> Scalar:
    """The Bellman equation, solved for the reward. `discount` is gamma, or 0 at a termination."""
    return q - discount * next_value
