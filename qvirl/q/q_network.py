"""Networks that give a Q-function at each state."""

from collections.abc import Callable
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Scalar

from qvirl.cloning.features import Regressor
from qvirl.data.forms import Form
from qvirl.q.discrete import DiscreteQ, contrasts
from qvirl.q.mixture import MixtureQ, split_outputs
from qvirl.q.quadratic import FullQ, QuadraticQ, SaturatingQ, TruncatedQ
from qvirl.storage import storable

QUADRATICS: dict[str, type[QuadraticQ]] = {Form.SATURATING: SaturatingQ, Form.TRUNCATED: TruncatedQ}


@storable("q_network")
class QNetwork(eqx.Module):
    """mu and P share the policy's features. V has its own, since it needs far less decay.

    P's parameters are its log diagonal and, in the full form, the entries below the diagonal of
    its unit Cholesky factor. Each stays within 1 of its `curvature_level` in every state.
    """

    policy: Regressor
    value: Regressor
    curvature_level: Float[Array, " parameters"]
    curvature_weights: Float[Array, "features parameters"]
    form: str = eqx.field(static=True)

    @classmethod
    def init(
        cls, policy: Regressor, value: Regressor, diagonal: Float[np.ndarray, " act"], form: Form
    ) -> Self:
        pairs = 0 if form is Form.SATURATING else len(diagonal) * (len(diagonal) - 1) // 2
        level = jnp.asarray(np.concatenate([np.log(diagonal), np.zeros(pairs)]), jnp.float32)
        weights = jnp.zeros((len(policy.last_layer) + 1, len(level)), jnp.float32)
        return cls(policy, value, level, weights, form.value)

    @property
    def action_dim(self) -> int:
        return self.policy.last_layer.shape[1]

    def locations(self, states: Float[ArrayLike, "n obs"]) -> Float[Array, "n act"]:
        return Form(self.form).location(self.policy(jnp.asarray(states)))

    def curvature_count(self, coupled: bool) -> int:
        """The entries of P that a perturbation can change."""
        return len(self.curvature_level) if coupled else self.action_dim

    def squared_policy_weights(self) -> Scalar:
        return self.policy.network.squared_weights() + jnp.sum(self.curvature_weights**2)

    def slope_gains(self, states: Float[Array, "n obs"]) -> Float[Array, "n act"]:
        """mu's slope in the policy's outputs, so that a slope's weights add to its last layer."""
        outputs = self.policy(states)
        return jax.jvp(Form(self.form).location, (outputs,), (jnp.ones_like(outputs),))[1]

    def __call__(self, states: Float[Array, "n obs"]) -> QuadraticQ:
        """The states' Q-functions, stacked along a leading axis."""
        outputs, quadratic = self._heads(states)
        mu = Form(self.form).location(outputs)
        return quadratic(self.value(states)[:, 0], mu)

    def _heads(self, states: Float[Array, "n obs"]) -> tuple[Array, Callable[..., QuadraticQ]]:
        """The policy's outputs, and the quadratics with these states' P and a given V and mu."""
        # One pass for both heads: the compiler would not merge two passes' gradients.
        outputs, hidden = self.policy.outputs_and_hidden(states)
        variation = jnp.tanh(hidden @ self.curvature_weights[:-1] + self.curvature_weights[-1])
        log_diagonal, coupling = jnp.split(self.curvature_level + variation, [self.action_dim], 1)
        build = jax.vmap(QUADRATICS.get(self.form, FullQ).from_outputs)
        return outputs, lambda value, mu: build(value, mu, log_diagonal, coupling)


@storable("mixture_q_network")
class MixtureQNetwork(QNetwork):
    """The policy gives each component's mu, and then contrasts of their log weights."""

    beta: Scalar
    components: int = eqx.field(static=True)

    @classmethod
    def around(cls, single: QNetwork, beta: float, components: int) -> Self:
        """`single`'s policy must have a mixture's outputs already."""
        return cls(**vars(single), beta=jnp.float32(beta), components=components)

    @property
    def action_dim(self) -> int:
        return (self.policy.last_layer.shape[1] + 1) // self.components - 1

    def locations(self, states: Float[ArrayLike, "n obs"]) -> Float[Array, "n act"]:
        """The highest peaks."""
        return jax.vmap(lambda q: q.peak)(self(jnp.asarray(states)))

    def slope_gains(self, states: Float[Array, "n obs"]) -> Float[Array, "n outputs"]:
        gains = super().slope_gains(states)
        return gains.at[:, self.components * self.action_dim :].set(1 / self.beta)

    def __call__(self, states: Float[Array, "n obs"]) -> MixtureQ:  # type: ignore[override]
        outputs, quadratic = self._heads(states)
        mu, logits = split_outputs(outputs, self.components)
        beta = jax.lax.stop_gradient(self.beta)
        parts = jax.vmap(quadratic, 1, 1)(logits / beta, Form(self.form).location(mu))
        return jax.vmap(lambda each, value: MixtureQ.of(each, beta).with_value(value))(
            parts, self.value(states)[:, 0]
        )


@storable("discrete_q_network")
class DiscreteQNetwork(eqx.Module):
    """The policy gives contrasts of the expert's logits, which are the fixed `beta` times Q."""

    policy: Regressor
    value: Regressor
    beta: Scalar

    @classmethod
    def init(cls, classifier: Regressor, value: Regressor, beta: float) -> Self:
        last = jnp.vstack([classifier.last_layer, classifier.network.biases[-1]])
        policy = classifier.with_last_layer(last @ contrasts(last.shape[1]).T)
        return cls(policy, value, jnp.float32(beta))

    @property
    def action_dim(self) -> int:
        return self.policy.last_layer.shape[1] + 1

    def locations(self, states: Float[ArrayLike, "n obs"]) -> Float[Array, "n act"]:
        """The expert's logits."""
        return self.policy(jnp.asarray(states)) @ contrasts(self.action_dim)

    def curvature_count(self, coupled: bool) -> int:
        return 0

    def squared_policy_weights(self) -> Scalar:
        return self.policy.network.squared_weights()

    def slope_gains(self, states: Float[Array, "n obs"]) -> Float[Array, "n act-1"]:
        return jnp.broadcast_to(1 / self.beta, (len(states), self.action_dim - 1))

    def __call__(self, states: Float[Array, "n obs"]) -> DiscreteQ:
        preferences = self.locations(states) / jax.lax.stop_gradient(self.beta)
        return jax.vmap(DiscreteQ.from_outputs)(self.value(states)[:, 0], preferences)


AnyQNetwork = QNetwork | DiscreteQNetwork
