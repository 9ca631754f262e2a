"""Networks that give a quadratic Q-function at each state."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from qvirl.features import Regressor
from qvirl.forms import Form
from qvirl.model.quadratic import FullQ, QuadraticQ, SaturatingQ
from qvirl.storage import storable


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

    def __call__(self, states: Float[Array, "n obs"]) -> QuadraticQ:
        """The states' Q-functions, stacked along a leading axis."""
        form = Form(self.form)
        variation = jnp.tanh(self.policy.features(states) @ self.curvature_weights)
        log_diagonal, coupling = jnp.split(self.curvature_level + variation, [self.action_dim], 1)
        family = SaturatingQ if form is Form.SATURATING else FullQ
        mu = form.location(self.policy(states))
        return jax.vmap(family.from_outputs)(self.value(states)[:, 0], mu, log_diagonal, coupling)
