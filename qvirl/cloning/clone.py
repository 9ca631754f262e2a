"""A cloned policy whose weight decay and error bars both come from cross-validation."""

from functools import partial

import equinox as eqx
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from qvirl.cloning.features import Features, Regressor
from qvirl.cloning.novelty import choose_anchors, nearest_others, novelty
from qvirl.cloning.peaks import two_peak_evidence
from qvirl.cloning.regression import Cloning, mean_error, predict
from qvirl.cloning.residuals import ErrorModel, Predictions, Symptoms, fit_error_model
from qvirl.cloning.validation import CrossValidation, Locations
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.storage import storable
from qvirl.support.progress import Progress

PEERS = 5
PEERS_PER_FOLD = 2
NEIGHBOURS = 4
# The error model has a few numbers for each action dimension, which this many steps settle.
MOST_JUDGED_STEPS = 10_000


@storable("clone")
class Clone(eqx.Module):
    """The `peers` are `policy` with noise added to its weights, and briefly fitted again."""

    policy: Regressor
    peers: tuple[Regressor, ...]
    anchors: Float[np.ndarray, "anchors obs"]
    errors: ErrorModel
    decay: float
    form: str = eqx.field(static=True)
    two_peak_evidence: float | None = None

    def location(self, states: Float[np.ndarray, "n obs"]) -> Locations:
        return np.asarray(predict(self.policy, Form(self.form), states))

    def misfit(self, states: Float[np.ndarray, "n obs"], location: Locations) -> Locations:
        """The variance of the expert's noise-free action about `location`."""
        peers = np.stack([predict(peer, Form(self.form), states) for peer in self.peers])
        disagreement = ((peers - location) ** 2).mean(0)
        return self.errors.misfit(Symptoms(novelty(states, self.anchors), disagreement))


def fit_clone(
    demos: Examples,
    features: Features,
    form: Form,
    settings: Cloning,
    key: PRNGKeyArray,
    progress: Progress,
) -> Clone:
    validation = CrossValidation(demos, features, form, settings, key)
    decay = validation.choose_decay(partial(mean_error, form), progress)
    errors = _held_out_errors(validation, decay)
    evidence = two_peak_evidence(demos, form, validation.predict_held_out(decay, attempt=0))
    policy, *peers = validation.fit_to_all(decay, attempts=1 + PEERS)
    validation.report_done(progress)
    anchors = demos.states(choose_anchors(np.arange(len(demos))))
    return Clone(policy, tuple(peers), anchors, errors, decay, form.value, evidence)


def _held_out_errors(validation: CrossValidation, decay: float) -> ErrorModel:
    """Each fold has a policy and peers, fitted as the final ones are."""
    demos, actions = validation.demos, validation.demos.actions
    # A copy of a step would be its nearest neighbour, and share its noise.
    distinct = np.unique(demos.original_rows)
    rows = np.sort(np.random.default_rng(0).permutation(distinct)[:MOST_JUDGED_STEPS])
    first, *others = (
        validation.predict_held_out(decay, attempt)[rows] for attempt in range(1 + PEERS_PER_FOLD)
    )
    novelties = np.empty(len(rows))
    for unseen in validation.held_out:
        judged, anchors = unseen[rows], choose_anchors(np.flatnonzero(~unseen))
        novelties[judged] = novelty(demos.states(rows[judged]), demos.states(anchors))
    symptoms = Symptoms(novelties, ((np.stack(others) - first) ** 2).mean(0))
    (policy,) = validation.fit_to_all(decay, attempts=1)
    fitted = demos.map_states(partial(validation.predict, policy))[rows]
    neighbours = nearest_others(demos.states(rows), NEIGHBOURS)
    predictions = Predictions(actions[rows], first, fitted, neighbours)
    return fit_error_model(predictions, symptoms, validation.form)
