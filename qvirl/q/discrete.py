"""Q(s, .) at one state, over a finite set of actions. Actions are one-hot."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Scalar
from scipy.linalg import helmert

from qvirl.q.family import Action, Perturbation, QFamily
from qvirl.support.arrays import largest


def contrasts(count: int) -> Float[np.ndarray, "count-1 count"]:
    """Orthonormal rows that sum to zero. A shift common to all actions would repeat the value."""
    return helmert(count).astype(np.float32)


class DiscreteQ(QFamily):
    advantages: Action

    @classmethod
    def from_outputs(cls, value: Scalar, preferences: Action) -> Self:
        """Only the differences between the preferences count."""
        return cls(value, preferences - largest(preferences))

    def __call__(self, action: Action) -> Scalar:
        return self.value + jnp.sum(self.advantages * action)

    @property
    def peak(self) -> Action:
        count, dtype = len(self.advantages), self.advantages.dtype
        return jax.nn.one_hot(self.advantages.argmax(), count, dtype=dtype)

    def log_likelihood(self, action: Action, beta: Scalar, misfit: Action) -> Scalar:
        return jnp.sum(jax.nn.log_softmax(beta * self.advantages) * action)

    def perturb(self, perturbation: Perturbation) -> Self:
        """Given [c, g], where g has one entry for each of the `contrasts`."""
        offset, shifts = perturbation[0], perturbation[1:]
        preferences = self.advantages + shifts @ contrasts(len(self.advantages))
        return self.from_outputs(self.value + offset + largest(preferences), preferences)
