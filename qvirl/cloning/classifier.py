"""A cloned policy over discrete actions, whose weight decay comes from cross-validation."""

from functools import partial

import equinox as eqx
import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.special import log_softmax

from qvirl.cloning.features import Features, Regressor
from qvirl.cloning.regression import Cloning, predict
from qvirl.cloning.validation import CrossValidation, Locations
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.storage import storable
from qvirl.support.arrays import map_blocks
from qvirl.support.progress import Progress


@storable("classifier")
class Classifier(eqx.Module):
    policy: Regressor
    decay: float
    held_out_error: float

    def log_probabilities(self, states: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, "n act"]:
        logits = map_blocks(partial(predict, self.policy, Form.DISCRETE), states)
        return log_softmax(logits.astype(float), axis=1)


def fit_classifier(
    demos: Examples, features: Features, settings: Cloning, key: PRNGKeyArray, progress: Progress
) -> Classifier:
    """The demonstrations' actions are one-hot."""
    validation = CrossValidation(demos, features, Form.DISCRETE, settings, key)
    decay = validation.choose_decay(cross_entropy, progress)
    held_out = validation.predict_held_out(decay, attempt=0)
    (policy,) = validation.fit_to_all(decay, attempts=1)
    validation.report_done(progress)
    return Classifier(policy, decay, cross_entropy(held_out, demos.actions))


def cross_entropy(logits: Locations, actions: Float[np.ndarray, "n act"]) -> float:
    return -float((log_softmax(logits, axis=1) * actions).sum(1).mean())
