from . import tabular
from .cloning.features import Features
from .cloning.regression import Cloning
from .data.readers.loading import load_transitions
from .data.readers.npz import save_transitions
from .data.transitions import Transitions
from .fit import fit_qvirl, fit_valuewalk
from .inference.elbo import Elbo
from .inference.mixing import Mixing, Nuts
from .inference.problem import ModelSettings
from .posterior.loading import load
from .posterior.posterior import Posterior
from .posterior.wrapper import LearnedReward
from .practice.settings import Practice
from .reward.kernels import LinearKernel, RBFKernel
from .reward.priors import FeaturePrior, GPPrior, QuadraticMean, SparsePrior
from .support.errors import DivergenceError, InputError, MixingError, QvirlError

__all__ = [
    "Cloning",
    "DivergenceError",
    "Elbo",
    "FeaturePrior",
    "Features",
    "GPPrior",
    "InputError",
    "LearnedReward",
    "LinearKernel",
    "Mixing",
    "MixingError",
    "ModelSettings",
    "Nuts",
    "Posterior",
    "Practice",
    "QuadraticMean",
    "QvirlError",
    "RBFKernel",
    "SparsePrior",
    "Transitions",
    "fit_qvirl",
    "fit_valuewalk",
    "load",
    "load_transitions",
    "save_transitions",
    "tabular",
]
