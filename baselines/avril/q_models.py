"""What AVRIL needs of a Q-function, and the two whose normaliser is exact.

Everything is in model units, for a batch of states.
"""

from abc import abstractmethod
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar
from scipy.special import log_softmax

from qvirl.cloning.features import Features
from qvirl.cloning.mixture import spread_out
from qvirl.data.discrete_actions import Choices
from qvirl.data.forms import Form
from qvirl.data.units import Units
from qvirl.posterior.action_mixture import ActionMixture
from qvirl.posterior.distributions import ActionDistribution
from qvirl.q.family import action_values, log_likelihoods
from qvirl.q.mixture import output_count
from qvirl.q.q_network import MixtureQNetwork, QNetwork
from qvirl.storage import storable
from qvirl.support.arrays import largest
from qvirl.support.networks import MLP

States = Float[Array, "n obs"]
Actions = Float[Array, "n act"]
Values = Float[Array, " n"]

# Of the expert's actions, before training.
FIRST_VARIANCE = 0.1


class QModel(eqx.Module):
    """Its first guess at the expert's policy does not depend on the `beta` that it starts with."""

    @abstractmethod
    def values(self, states: States, actions: Actions) -> Values: ...

    @abstractmethod
    def best_values(self, states: States) -> Values: ...

    @abstractmethod
    def locations(self, states: States) -> Actions:
        """The best actions before any clipping, or scores of the discrete ones."""

    @abstractmethod
    def log_likelihoods(
        self, states: States, actions: Actions, beta: Scalar, key: PRNGKeyArray
    ) -> Values: ...

    @abstractmethod
    def squared_weights(self) -> Scalar:
        """Of the weights that shape the policy."""

    @abstractmethod
    def boltzmann(self, states: Float[np.ndarray, "n obs"], beta: float, units: Units) -> Any:
        """The expert's predicted action, as a distribution in the user's units."""

    def for_prediction(self) -> Self:
        """With any shortcut of training undone."""
        return self

    def helper_loss(self, states: States, expert_actions: Actions) -> Scalar:
        """For any parts that follow Q. The first of the states are the expert's."""
        return jnp.float32(0)


@storable("avril_discrete_q")
class DiscreteModel(QModel):
    """As published: one network with an output for each action, here of beta Q."""

    network: MLP
    beta: float = eqx.field(static=True)

    @classmethod
    def init(
        cls, key: PRNGKeyArray, dims: tuple[int, int], features: Features, beta: float
    ) -> Self:
        return cls(MLP.init(key, (dims[0], *features.hidden, dims[1]), features.activation), beta)

    def values(self, states: States, actions: Actions) -> Values:
        return jnp.sum(self.locations(states) * actions, axis=1)

    def best_values(self, states: States) -> Values:
        return largest(self.locations(states))

    def locations(self, states: States) -> Actions:
        return self.network(states) / self.beta

    def log_likelihoods(
        self, states: States, actions: Actions, beta: Scalar, key: PRNGKeyArray
    ) -> Values:
        return jnp.sum(jax.nn.log_softmax(beta * self.locations(states)) * actions, axis=1)

    def squared_weights(self) -> Scalar:
        return self.network.squared_weights()

    def boltzmann(self, states: Float[np.ndarray, "n obs"], beta: float, units: Units) -> Choices:
        q = np.asarray(self.locations(jnp.asarray(states)), np.float64)
        return Choices(log_softmax(beta * q, axis=1))


@storable("avril_quadratic_q")
class QuadraticModel(QModel):
    """The network that QVIRL and ValueWalk use."""

    network: QNetwork

    @classmethod
    def init(
        cls,
        key: PRNGKeyArray,
        dims: tuple[int, int],
        features: Features,
        beta: float,
        form: Form,
        components: int = 1,
    ) -> Self:
        policy_key, value_key = jax.random.split(key)
        policy = features.init(policy_key, dims[0], output_count(dims[1], components))
        value = features.init(value_key, dims[0], 1)
        diagonal = np.full(dims[1], 1 / beta / FIRST_VARIANCE)
        if components == 1:
            return cls(QNetwork.init(policy, value, diagonal, form))
        single = QNetwork.init(spread_out(policy, components), value, diagonal, form)
        return cls(MixtureQNetwork.around(single, beta, components))

    def values(self, states: States, actions: Actions) -> Values:
        return action_values(self.network(states), actions)

    def best_values(self, states: States) -> Values:
        return self.network.value(states)[:, 0]

    def locations(self, states: States) -> Actions:
        return self.network.locations(states)

    def log_likelihoods(
        self, states: States, actions: Actions, beta: Scalar, key: PRNGKeyArray
    ) -> Values:
        return log_likelihoods(self.network(states), actions, beta, jnp.zeros_like(actions[0]))

    def squared_weights(self) -> Scalar:
        return self.network.squared_policy_weights()

    def boltzmann(
        self, states: Float[np.ndarray, "n obs"], beta: float, units: Units
    ) -> ActionDistribution | ActionMixture:
        if isinstance(self.network, MixtureQNetwork):
            return ActionMixture.boltzmann(_stacked(self.network, jnp.asarray(states)), beta, units)
        location, curvature = (np.asarray(x, np.float64) for x in self._peaks(jnp.asarray(states)))
        censored = self.network.form == Form.SATURATING
        return ActionDistribution(location, np.linalg.inv(beta * curvature), units, censored)

    @eqx.filter_jit
    def _peaks(self, states: States) -> tuple[Actions, Float[Array, "n act act"]]:
        return jax.vmap(lambda q: (q.location, q.curvature))(self.network(states))


_stacked = eqx.filter_jit(MixtureQNetwork.__call__)
