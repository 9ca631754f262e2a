"""Which coordinates of the observation an apprentice sees, and on what scale."""

from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import linalg

from qvirl.data.scaling import Scaling, Values
from qvirl.data.transitions import Transitions
from qvirl.practice.actors import PractisedActor, TanhActor, standardised
from qvirl.support.networks import MLP

# The most steps, of the expert's and of the clone's, that the choice is made from.
SAMPLE = 2000
# A coordinate's mean absolute deviation, as a share of its sd. A Gaussian's is 0.8.
SPIKY = 0.5
# The share of a coordinate's variance that the step before it explains.
PREDICTABLE = 0.4
RIDGE = 10.0


class Inputs(eqx.Module):
    """The observation's `columns`, standardised by `scaling` and clipped.

    Coordinates that never vary are left out. So are those that come in spikes which the step before
    does not foretell, such as contact forces: a network that sees them learns their noise.
    """

    columns: Int[np.ndarray, " inputs"]
    scaling: Scaling

    @classmethod
    def of(cls, demos: Transitions, tries: Transitions, rng: np.random.Generator) -> Self:
        """Choose from the demonstrations and from `tries`, which are steps of a noisy policy."""
        shown, tried = (
            steps[np.resize(rng.permutation(len(steps)), SAMPLE)] for steps in (demos, tries)
        )
        both = np.vstack([shown.observations, tried.observations])
        scaling, varies = Scaling.from_data(both, both[:0]), np.ptp(both, axis=0) > 0
        useful = varies & ~_unforeseen_spikes(scaling, tried)
        columns = np.flatnonzero(useful if useful.any() else np.ones_like(useful))
        return cls(columns, scaling)

    def __call__(self, observations: Values) -> Values:
        chosen = Scaling(self.scaling.shift[self.columns], self.scaling.scale[self.columns])
        return standardised(chosen, observations[..., self.columns]).astype(np.float32)

    def select(self, steps: Transitions) -> Transitions:
        """The steps with only the chosen coordinates, in the user's units."""
        return steps.replace(
            observations=steps.observations[:, self.columns],
            next_observations=steps.next_observations[:, self.columns],
        )

    def widened(self, network: MLP) -> MLP:
        """The same network, with the whole observation as its first inputs in place of these."""
        first, count = np.asarray(network.weights[0]), len(self.columns)
        whole = np.zeros((len(self.scaling.scale), first.shape[1]), np.float32)
        whole[self.columns] = first[:count]
        return eqx.tree_at(lambda mlp: mlp.weights[0], network, np.vstack([whole, first[count:]]))

    def apprentice(self, actor: TanhActor) -> PractisedActor:
        """The policy on whole observations, for an `actor` that was trained on these inputs."""
        return PractisedActor(self.scaling, TanhActor(self.widened(actor.network), actor.actions))


def _unforeseen_spikes(scaling: Scaling, steps: Transitions) -> Bool[np.ndarray, " obs"]:
    before, after = (
        standardised(scaling, each).astype(float)
        for each in (steps.observations, steps.next_observations)
    )
    actions = Scaling.from_data(steps.actions, steps.actions[:0]).to_model(steps.actions)
    errors = _held_out_errors(np.hstack([before, actions]), after)
    unforeseen = (errors**2).mean(0) > (1 - PREDICTABLE) * after.var(0)
    spiky = np.abs(after - np.median(after, axis=0)).mean(0) <= SPIKY * after.std(0)
    return unforeseen & spiky


def _held_out_errors(
    inputs: Float[np.ndarray, "n inputs"], targets: Float[np.ndarray, "n targets"]
) -> Float[np.ndarray, "n targets"]:
    """The leave-one-out errors of ridge regression."""
    inputs, targets = inputs - inputs.mean(0), targets - targets.mean(0)
    gram = inputs.T @ inputs + RIDGE * np.eye(inputs.shape[1])
    solver = linalg.solve(gram, inputs.T, assume_a="pos")
    leverage = (inputs * solver.T).sum(1, keepdims=True)
    return (targets - inputs @ (solver @ targets)) / (1 - leverage)
