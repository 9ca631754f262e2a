"""The network that describes Q in each state, and the Gaussian reward that it implies."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from baselines.published.heads import DiscreteHead, Head, QuadraticHead, Term, cross_correlation
from qvirl.data.forms import Form
from qvirl.data.transitions import Transitions
from qvirl.q.quadratic import FullQ, SaturatingQ
from qvirl.storage import storable
from qvirl.support.networks import MLP

# Of the expert's actions at the start, in model units.
FIRST_VARIANCE = 0.1


class Steps(NamedTuple):
    """Transitions in model units."""

    states: Float[Array, "n obs"]
    actions: Float[Array, "n act"]
    next_states: Float[Array, "n obs"]
    discounts: Float[Array, " n"]

    @classmethod
    def of(cls, steps: Transitions, gamma: float) -> Self:
        discounts = steps.discounts(gamma).astype(np.float32)
        arrays = steps.observations, steps.actions, steps.next_observations, discounts
        return cls(*map(jnp.asarray, arrays))


@storable("kernel_encoder")
class Encoder(eqx.Module):
    """P's parameters stay within 1 of `curvature_level`, which is empty for discrete actions."""

    network: MLP
    curvature_level: Float[Array, " parameters"]
    form: str = eqx.field(static=True)
    action_dim: int = eqx.field(static=True)
    embedding_size: int = eqx.field(static=True)
    maximum: str = eqx.field(static=True)

    @classmethod
    def init(
        cls,
        key: PRNGKeyArray,
        sizes: tuple[int, ...],
        form: Form,
        action_dim: int,
        embedding_size: int,
        maximum: str,
        beta: float,
    ) -> Self:
        """`sizes` are those of the observation and of the hidden layers."""
        continuous = form is not Form.DISCRETE
        pairs = action_dim * (action_dim - 1) // 2 * (form is Form.UNBOUNDED)
        level = np.repeat([-np.log(beta * FIRST_VARIANCE), 0], [action_dim * continuous, pairs])
        outputs = (action_dim + continuous) * (2 + embedding_size) + len(level)
        network = MLP.init(key, (*sizes, outputs), "elu")
        return cls(network, jnp.float32(level), form.value, action_dim, embedding_size, maximum)

    def __call__(self, states: Float[Array, "n obs"]) -> Head:
        """The states' heads, stacked along a leading axis."""
        return jax.vmap(self._head)(self.network(states))

    def _head(self, outputs: Float[Array, " outputs"]) -> Head:
        variation, rest = jnp.split(outputs, [len(self.curvature_level)])
        latents = rest.reshape(-1, 2 + self.embedding_size)
        means, sds, embeddings = latents[:, 0], jnp.exp(latents[:, 1]), latents[:, 2:]
        if self.form == Form.DISCRETE:
            return DiscreteHead(sds, embeddings, means)
        curvature = jnp.split(self.curvature_level + jnp.tanh(variation), [self.action_dim])
        family = SaturatingQ if self.form == Form.SATURATING else FullQ
        return QuadraticHead(sds, embeddings, family.from_outputs(means[0], means[1:], *curvature))

    def reward_terms(self, steps: Steps) -> Term:
        """Q(s, a) - gamma V(s') for each step."""

        def reward(here: Head, action: Array, there: Head, discount: Array) -> Term:
            q, value = here.value_of(action), there.best_value(self.maximum)
            return Term(
                q.mean - discount * value.mean,
                jnp.concatenate([q.loadings, -discount * value.loadings]),
                jnp.concatenate([q.embeddings, value.embeddings]),
                discount**2 * value.extra_variance,
            )

        here, there = self(steps.states), self(steps.next_states)
        return jax.vmap(reward)(here, steps.actions, there, steps.discounts)


def joint_covariance(terms: Term) -> Float[Array, "n n"]:
    """Between terms that are stacked along a leading axis."""
    loadings, embeddings = terms.loadings.T, terms.embeddings.swapaxes(0, 1)
    # Block by block, with symmetry, this is several times faster than one large kernel matrix.
    lower = sum(
        cross_correlation(embeddings[j], embeddings[k])
        * (loadings[j, :, None] @ loadings[k, None] / (2 if j == k else 1))
        for j in range(len(loadings))
        for k in range(j + 1)
    )
    return lower + jnp.transpose(lower) + jnp.diag(terms.extra_variance)
