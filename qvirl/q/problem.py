"""A user's data and prior, checked and brought into model units."""

import logging
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from qvirl.data.bounds import Bounds
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.data.scaling import Scaling
from qvirl.data.transitions import Transitions
from qvirl.data.units import Units, encode_actions
from qvirl.q.evaluation_set import EvaluationSet, choose_sets
from qvirl.q.factorised_prior import FactorisedPrior
from qvirl.reward.priors import GPPrior
from qvirl.support.errors import InputError, require_components, require_discount

log = logging.getLogger(__name__)

# In prior sds: an action entry that is off by a quarter of its range then costs about one sd.
CONVENTIONAL_CURVATURE = 8.0


@dataclass(frozen=True)
class Problem:
    """`prior` and `inputs` are in the user's units, and all else is in the model's."""

    units: Units
    form: Form
    reward_unit: float
    prior: GPPrior
    inputs: Float[np.ndarray, "m z"]
    demos: Examples
    evaluation_sets: list[EvaluationSet]
    gamma: float
    components: int

    @property
    def evaluation_set(self) -> EvaluationSet:
        """The set on which the weights' density is defined. `inputs` are its points."""
        return self.evaluation_sets[0]

    def expected_curvature(self) -> float:
        """The size of P that the prior leads one to expect, which gives beta its meaning.

        It is the prior mean's curvature in the action, where the mean puts a real cost on actions.
        Otherwise nothing ties P to the reward's scale, and a convention does.
        """
        observation_dim = self.demos.observation_dim
        steps = np.pad(np.diag(self.units.actions.scale), ((0, 0), (observation_dim, 0)))

        def total(step: np.ndarray | float) -> float:
            return self.prior.mean_at(self.inputs + step, observation_dim).sum()

        bends = [2 * total(0) - total(step) - total(-step) for step in steps]
        from_mean = np.mean(bends) / max(len(self.inputs), 1) / self.reward_unit
        sd = self.evaluation_set.prior.variance**0.5
        return float(from_mean) if from_mean > sd / 10 else CONVENTIONAL_CURVATURE * sd


def pose_problem(
    demos: Transitions | None,
    aux: Transitions | None,
    prior: GPPrior | None,
    gamma: float,
    action_bounds: Bounds | None,
    action_count: int | None,
    form: str,
    evaluation_size: int,
    rng: np.random.Generator,
    components: int = 1,
) -> Problem:
    expected = ("demos", demos, Transitions), ("aux", aux, Transitions), ("prior", prior, GPPrior)
    for name, given, kind in expected:
        if not (given is None or isinstance(given, kind)):
            raise InputError(f"{name} must be qvirl.{kind.__name__}, got {type(given).__name__}")
    if demos is None:
        if aux is None:
            raise InputError("give demonstrations, auxiliary transitions, or both")
        demos = aux[:0]
    aux = demos[:0] if aux is None else aux
    aux.require_sizes("aux", demos.observation_dim, demos.action_dim, "demos")
    require_discount(gamma=gamma)
    require_components(components, action_count)
    if len(aux) == 0:
        log.warning(
            "No auxiliary transitions, so this fit is offline: it learns the policy, but "
            "demonstrations alone say little about the reward"
        )
    demos, aux, units = encode_actions(demos, aux, action_bounds, action_count)
    continuous = Form.choose(form, bounded=units.box is not None)
    prior = (prior or GPPrior()).with_default_lengthscale(default_lengthscale(demos, aux))
    sets = choose_sets(demos, aux, evaluation_size, rng)
    factorised = [FactorisedPrior.at(prior, chosen) for chosen in sets]
    unit = factorised[0].spread
    return Problem(
        units=units,
        form=continuous if action_count is None else Form.DISCRETE,
        reward_unit=unit,
        prior=prior,
        inputs=sets[0].inputs,
        demos=Examples.of(demos, units),
        evaluation_sets=[
            EvaluationSet.of(units.to_model(chosen), gamma, on_set.in_units_of(unit))
            for chosen, on_set in zip(sets, factorised, strict=True)
        ],
        gamma=float(gamma),
        components=components,
    )


def default_lengthscale(demos: Transitions, aux: Transitions) -> Float[np.ndarray, " z"]:
    """RBF lengths at which the rewards of two typical demonstrated steps correlate by 1/e."""
    parts = (demos.observations, aux.observations), (demos.actions, aux.actions)
    spreads = np.concatenate([Scaling.from_data(*part).scale for part in parts])
    return spreads * np.sqrt(len(spreads))
