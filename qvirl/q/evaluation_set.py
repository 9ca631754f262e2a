"""The transitions at which the reward prior is evaluated."""

from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Float

from qvirl.data.transitions import Transitions
from qvirl.q.factorised_prior import FactorisedPrior

DEMONSTRATION_SHARE = 1 / 3
MOST_SETS = 12
MOST_ENTRIES = 50_000_000


def choose_sets(
    demos: Transitions, aux: Transitions, size: int, rng: np.random.Generator
) -> list[Transitions]:
    """Sets of at most `size`: a third demonstrations, or more if auxiliary transitions are few.

    A network can learn one set by heart, and so imply any reward on it. There are as many sets as
    the data can fill, up to a limit on memory, and the network sees them in turn.
    """
    demo_count = min(len(demos), max(round(size * DEMONSTRATION_SHARE), size - len(aux)))
    aux_count = min(len(aux), size - demo_count)
    fillable = max(len(demos) // max(demo_count, 1), len(aux) // max(aux_count, 1))
    sets = max(min(fillable, MOST_SETS, MOST_ENTRIES // size**2), 1)
    demo_rows = np.resize(rng.permutation(len(demos)), (sets, demo_count))
    aux_rows = np.resize(rng.permutation(len(aux)), (sets, aux_count))
    return [
        Transitions.concatenate([demos[some], aux[others]])
        for some, others in zip(demo_rows, aux_rows, strict=True)
    ]


class EvaluationSet(eqx.Module):
    """Transitions in model units, and the prior on their rewards."""

    states: Float[np.ndarray, "m obs"]
    actions: Float[np.ndarray, "m act"]
    next_states: Float[np.ndarray, "m obs"]
    discounts: Float[np.ndarray, " m"]
    prior: FactorisedPrior

    @classmethod
    def of(cls, transitions: Transitions, gamma: float, prior: FactorisedPrior) -> Self:
        discounts = transitions.discounts(gamma)
        states, actions = transitions.observations, transitions.actions
        return cls(states, actions, transitions.next_observations, discounts, prior)
