"""The expert's action where Q has several peaks."""

from dataclasses import dataclass
from typing import Self

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Scalar
from scipy import special

from qvirl.data.units import Units
from qvirl.posterior.distributions import ActionDistribution
from qvirl.q.mixture import MixtureQ
from qvirl.q.quadratic import SaturatingQ
from qvirl.support.arrays import to_device
from qvirl.support.compilation import compiled
from qvirl.support.errors import require_level

Actions = Float[np.ndarray, "n act"]

BISECTIONS = 30


@dataclass(frozen=True)
class ActionMixture:
    """Has the methods of an `ActionDistribution`, and says where its peaks are."""

    log_weights: Float[np.ndarray, "components n"]
    components: tuple[ActionDistribution, ...]

    @classmethod
    def boltzmann(cls, qs: MixtureQ, beta: float, units: Units) -> Self:
        """For Q-functions stacked along a leading axis."""
        log_weights, locations, curvatures = (
            np.asarray(part, float).swapaxes(0, 1) for part in _parts(qs, to_device(beta))
        )
        censored = isinstance(qs.components, SaturatingQ)
        pairs = zip(locations, np.linalg.inv(beta * curvatures), strict=True)
        return cls(log_weights, tuple(ActionDistribution(*pair, units, censored) for pair in pairs))

    @property
    def weights(self) -> Float[np.ndarray, "n components"]:
        return np.exp(self.log_weights.T)

    @property
    def peaks(self) -> Float[np.ndarray, "n components act"]:
        return np.stack([each.units.user_actions(each.location) for each in self.components], 1)

    def log_prob(self, actions: Float[ArrayLike, "n act"]) -> Float[np.ndarray, " n"]:
        each = [component.log_prob(actions) for component in self.components]
        return special.logsumexp(self.log_weights + each, axis=0)

    def moments(self) -> tuple[Actions, Actions]:
        means, variances = np.swapaxes([each.moments() for each in self.components], 0, 1)
        mean = self._average(means)
        return mean, self._average(variances + (means - mean) ** 2)

    def interval(self, level: float = 0.9) -> tuple[Actions, ...]:
        require_level(level)
        return self._quantile((1 - level) / 2), self._quantile((1 + level) / 2)

    def _quantile(self, share: float) -> Actions:
        locations = np.array([each.location for each in self.components])
        sds = np.array([each.sd for each in self.components])
        own = locations + special.ndtri(share) * sds
        low, high = own.min(0), own.max(0)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            short = self._average(special.ndtr((middle - locations) / sds)) < share
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return self.components[0].units.user_actions(low)

    def _average(self, values: Float[np.ndarray, "components n act"]) -> Actions:
        return (np.exp(self.log_weights)[..., None] * values).sum(0)


@compiled
def _parts(qs: MixtureQ, beta: Scalar) -> tuple[Array, Array, Array]:
    shapes = jax.vmap(jax.vmap(lambda q: (q.location, q.curvature)))(qs.components)
    return jax.vmap(lambda q: q.log_weights(beta))(qs), *shapes
