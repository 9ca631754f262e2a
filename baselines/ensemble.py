"""An ensemble of cloned policies: error bars on the best action, with no reward and no prior."""

from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jaxtyping import Float

from baselines.contract import Actions, Observations, Task
from qvirl import Cloning, Features, InputError
from qvirl.cloning.features import Regressor
from qvirl.cloning.regression import mean_error, predict
from qvirl.cloning.residuals import mean_where
from qvirl.cloning.validation import CrossValidation
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.data.units import Units, encode_actions
from qvirl.posterior.distributions import ActionDistribution, ActionPrediction
from qvirl.storage import storable
from qvirl.support.errors import require_count

# The members' spread may account for at most this share of the held-out error.
LARGEST_SPREAD_SHARE = 0.95
SMALLEST_VARIANCE = 1e-10


@storable("cloned_ensemble")
@dataclass(frozen=True, eq=False)
class EnsemblePolicy:
    """`noise` is the expert's variance, in model units."""

    units: Units
    members: tuple[Regressor, ...]
    form: str
    noise: Float[np.ndarray, " act"]
    diagnostics: dict[str, float]

    def act(self, observations: Observations) -> Actions:
        return self.units.act(lambda states: self._locations(states).mean(0), observations)

    def best_action(self, observations: Observations) -> ActionPrediction:
        belief = self._belief(observations, noise=0 * self.noise)

        def sample(rng: np.random.Generator, count: int) -> Float[np.ndarray, "count n act"]:
            locations = self._locations(self.units.model_observations(observations))
            return self.units.user_actions(rng.choice(locations, count))

        return ActionPrediction(*belief.moments(), sample, belief)

    def expert_action(self, observations: Observations) -> ActionDistribution:
        return self._belief(observations, self.noise)

    def _belief(
        self, observations: Observations, noise: Float[np.ndarray, " act"]
    ) -> ActionDistribution:
        locations = self._locations(self.units.model_observations(observations))
        variance = locations.var(0, ddof=1) + noise + SMALLEST_VARIANCE
        covariance = variance[..., None] * np.eye(len(noise))
        censored = self.form == Form.SATURATING
        return ActionDistribution(locations.mean(0), covariance, self.units, censored)

    def _locations(self, states: Observations) -> Float[np.ndarray, "members n act"]:
        return np.stack([predict(member, Form(self.form), states) for member in self.members])


@dataclass(frozen=True)
class Ensemble:
    """Members differ in their first weights and their batches, and share cloning's weight decay."""

    name: str = "bc_ensemble"
    features: Features = Features()
    form: str = Form.SATURATING
    cloning: Cloning = Cloning()
    members: int = 5

    def __post_init__(self) -> None:
        require_count(2, members=self.members)

    def fit(self, task: Task) -> EnsemblePolicy:
        if task.action_count is not None:
            raise InputError(f"{self.name} needs continuous actions. Use method=bc")
        demos, _, units = encode_actions(task.demos, task.demos[:0], task.action_bounds, None)
        examples = Examples.of(demos, units)
        form = Form.choose(self.form, bounded=units.box is not None)
        validations = [
            CrossValidation(examples, self.features, form, self.cloning, key)
            for key in jax.random.split(jax.random.key(task.seed), self.members)
        ]
        decay = validations[0].choose_decay(partial(mean_error, form))
        held_out, members = [], []
        for validation in validations:
            held_out.append(validation.predict_held_out(decay, attempt=0))
            members += validation.fit_to_all(decay, attempts=1)
            task.progress("members", len(members), self.members, {})
        noise = _unexplained(np.stack(held_out), examples.actions, form)
        return EnsemblePolicy(units, tuple(members), form.value, noise, {"weight_decay": decay})


def _unexplained(
    held_out: Float[np.ndarray, "members n act"], actions: Actions, form: Form
) -> Float[np.ndarray, " act"]:
    """The squared error of the members' mean on unseen steps, less their spread there."""
    free = form.censored_side(actions) == 0
    error = mean_where((held_out.mean(0) - actions) ** 2, free)
    spread = mean_where(held_out.var(0, ddof=1), free)
    return error - np.minimum(spread, LARGEST_SPREAD_SHARE * error)
