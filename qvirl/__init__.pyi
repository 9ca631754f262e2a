from . import tabular
from .cloning.regression import Cloning
from .engines.elbo import Elbo
from .errors import DivergenceError, InputError, MixingError, QvirlError
from .features import Features
from .files.loading import load_transitions
from .files.npz import save_transitions
from .fit import fit_qvirl, fit_valuewalk
from .model.build import ModelSettings
from .posterior.discrete import DiscretePosterior
from .posterior.loading import load
from .posterior.mixture import MixturePosterior
from .posterior.posterior import Posterior
from .priors import GPPrior, LinearKernel, QuadraticMean, RBFKernel
from .sampling.mixing import Mixing, Nuts
from .transitions import Transitions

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
