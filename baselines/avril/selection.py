"""Choosing AVRIL's settings by how well it predicts held-out actions. No reward is involved."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from baselines.avril.objective import Steps
from baselines.avril.q_models import QModel

# A network fits its training steps too well, so its beta is usually too high for new ones.
BETA_FACTORS = np.geomspace(1 / 64, 2, 29, dtype=np.float32)
# The share of steps at each end whose size is not trusted.
OUTLYING = 0.02


class Trial(NamedTuple):
    """Each held-out step's log-likelihood, at the multiple of beta that is best for them all."""

    q: QModel
    log_likelihoods: Float[np.ndarray, " n"]
    beta_factor: float

    @classmethod
    def of(cls, q: QModel, held_out: Steps, beta: float, key: PRNGKeyArray) -> Self:
        table = np.asarray(
            _at_each_factor(q.for_prediction(), held_out, jnp.float32(beta), key), np.float64
        )
        best = table.mean(1).argmax()
        return cls(q, table[best], float(BETA_FACTORS[best]))

    @property
    def score(self) -> float:
        return float(self.log_likelihoods.mean())

    def is_worse_than(self, other: "Trial") -> bool:
        """By more than two standard errors of the paired differences.

        They are winsorised, since one far step would widen the error enough to excuse anything.
        """
        losses = other.log_likelihoods - self.log_likelihoods
        ordered, ends = np.sort(losses), math.ceil(OUTLYING * len(losses))
        if len(losses) > 4:
            losses = losses.clip(ordered[ends], ordered[-1 - ends])
        return not losses.mean() <= 2 * losses.std() / np.sqrt(len(losses))  # NaN is worse


def best_decay(decays: Sequence[float], run: Callable[[float], Trial]) -> tuple[float, Trial]:
    """All are tried: the score can dip among the small ones, and peak far beyond them."""
    return max(((decay, run(decay)) for decay in sorted(decays)), key=lambda tried: tried[1].score)


def strongest_harmless(
    constraints: Sequence[float], unconstrained: Trial, run: Callable[[float], Trial]
) -> tuple[float, Trial]:
    """The largest lambda that predicts no worse than none, or else the one that does best.

    The best score alone would favour a lambda near zero, whose reward is just the prior.
    """
    trials: dict[float, Trial] = {}
    for constraint in sorted(constraints, reverse=True):
        trials[constraint] = trial = run(constraint)
        if not trial.is_worse_than(unconstrained):
            return constraint, trial
    return max(trials.items(), key=lambda tried: tried[1].score)


def typical_regret(q: QModel, steps: Steps, rng: np.random.Generator) -> float:
    """The mean loss of Q from taking the action of some other step."""
    others = steps.actions[rng.permutation(len(steps.actions))]
    return float(_regret(q, steps.states, others))


@eqx.filter_jit
def _regret(q: QModel, states: Float[Array, "n obs"], actions: Float[Array, "n act"]) -> Scalar:
    return jnp.mean(q.best_values(states) - q.values(states, actions))


@eqx.filter_jit
def _at_each_factor(
    q: QModel, steps: Steps, beta: Scalar, key: PRNGKeyArray
) -> Float[Array, "factors n"]:
    def one(inputs: tuple[Array, Array, PRNGKeyArray]) -> Float[Array, " factors"]:
        state, action, key = inputs
        at = jax.vmap(lambda beta: q.log_likelihoods(state[None], action[None], beta, key)[0])
        return at(beta * BETA_FACTORS)

    rows = steps.states, steps.actions, jax.random.split(key, len(steps.states))
    return jax.lax.map(one, rows, batch_size=50).T
