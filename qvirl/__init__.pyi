from . import tabular
from .cloning.features import Features
from .cloning.regression import Cloning
from .data.readers.loading import load_transitions
from .data.readers.npz import save_transitions
from .data.transitions import Transitions
from .fit import fit_qvirl, fit_valuewalk
from .inference.elbo import Elbo
from .inference.mixing import Mixing, Nuts
from .posterior.discrete import DiscretePosterior
from .posterior.loading import load
from .posterior.mixture import MixturePosterior
from .posterior.posterior import Posterior
from .practice.settings import Practice
from .q.build import ModelSettings
from .reward.priors import GPPrior, LinearKernel, QuadraticMean, RBFKernel
from .support.errors import DivergenceError, InputError, MixingError, QvirlError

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
    "MixturePosterior",
    "ModelSettings",
    "Nuts",
    "Posterior",
    "Practice",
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
