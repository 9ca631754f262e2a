"""Bayesian inverse RL in finite MDPs with known dynamics and one reward for each state."""

from qvirl.tabular.avril import fit_avril
from qvirl.tabular.gridworld import Gridworld, random_gridworld
from qvirl.tabular.mdp import MDP
from qvirl.tabular.policywalk import fit_policywalk
from qvirl.tabular.posteriors import GaussianRewards, SampledRewards, load
from qvirl.tabular.valuewalk import fit_valuewalk
from qvirl.tabular.variational import fit_qvirl

__all__ = [
    "MDP",
    "GaussianRewards",
    "Gridworld",
    "SampledRewards",
    "fit_avril",
    "fit_policywalk",
    "fit_qvirl",
    "fit_valuewalk",
    "load",
    "random_gridworld",
]
