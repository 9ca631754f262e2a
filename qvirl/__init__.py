"""Bayesian inverse reinforcement learning with continuous actions."""

from qvirl.cloning.regression import Cloning
from qvirl.engines.elbo import Elbo
from qvirl.errors import DivergenceError, InputError, QvirlError
from qvirl.features import Features
from qvirl.files import load_transitions, save_transitions
from qvirl.fit import fit_qvirl
from qvirl.model.build import ModelSettings
from qvirl.posterior.posterior import Posterior, load
from qvirl.priors import GPPrior, LinearKernel, QuadraticMean, RBFKernel
from qvirl.transitions import Transitions

__all__ = [
    "Cloning",
    "DivergenceError",
    "Elbo",
    "Features",
    "GPPrior",
    "InputError",
    "LinearKernel",
    "ModelSettings",
    "Posterior",
    "QuadraticMean",
    "QvirlError",
    "RBFKernel",
    "Transitions",
    "fit_qvirl",
    "load",
    "load_transitions",
    "save_transitions",
]
