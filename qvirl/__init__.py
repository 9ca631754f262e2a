"""Bayesian inverse reinforcement learning with continuous actions."""

from qvirl import tabular
from qvirl.cloning.regression import Cloning
from qvirl.engines.elbo import Elbo
from qvirl.errors import DivergenceError, InputError, MixingError, QvirlError
from qvirl.features import Features
from qvirl.files import load_transitions, save_transitions
from qvirl.fit import fit_qvirl, fit_valuewalk
from qvirl.model.build import ModelSettings
from qvirl.posterior.discrete import DiscretePosterior
from qvirl.posterior.loading import load
from qvirl.posterior.posterior import Posterior
from qvirl.priors import GPPrior, LinearKernel, QuadraticMean, RBFKernel
from qvirl.sampling.mixing import Mixing, Nuts
from qvirl.transitions import Transitions

__all__ = [
    "Cloning",
    "DiscretePosterior",
    "DivergenceError",
    "Elbo",
    "Features",
    "GPPrior",
    "InputError",
    "LinearKernel",
    "Mixing",
    "MixingError",
    "ModelSettings",
    "Nuts",
    "Posterior",
    "QuadraticMean",
    "QvirlError",
    "RBFKernel",
    "Transitions",
    "fit_qvirl",
    "fit_valuewalk",
    "load",
    "load_transitions",
    "save_transitions",
    "tabular",
]
