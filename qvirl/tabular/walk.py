"""NUTS over one number for each state, whitened by pilot runs."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from qvirl.inference.chains import Chains, draw_until_mixed
from qvirl.inference.mixing import Nuts
from qvirl.inference.target import Position, Target
from qvirl.support.arrays import to_device
from qvirl.support.progress import Progress, ProgressBar
from qvirl.tabular.mdp import States
from qvirl.tabular.posteriors import SampledRewards
from qvirl.tabular.problem import Problem

Points = Float[np.ndarray, "n states"]
Square = Float[np.ndarray, "states states"]

PILOT_DRAWS = 150


class Walk(Target):
    """A density over `point(position)`. What is monitored is the rewards."""

    problem: Problem
    centre: States
    scale: Float[Array, "states states"]

    def point(self, position: Position) -> States:
        return self.centre + self.scale @ position

    def whitened_by(self, centre: Float[np.ndarray, " states"], covariance: Square) -> Self:
        root = np.linalg.cholesky(covariance)
        return replace(self, centre=to_device(centre), scale=to_device(root))

    def positions(self, points: Points) -> Points:
        return np.linalg.solve(
            np.asarray(self.scale, float), (points - np.asarray(self.centre)).T
        ).T

    def points(self, positions: Points) -> Points:
        return np.asarray(self.centre) + positions @ np.asarray(self.scale, float).T


def run_walk(
    walk: Walk,
    starts: Points,
    settings: Nuts,
    key: PRNGKeyArray,
    checkpoint: str | Path | None,
    progress: Progress | None,
) -> SampledRewards:
    """A pilot, pooled over the chains, gives the covariance. None of its draws is kept."""
    progress = progress or ProgressBar()
    pilot_key, main_key = jax.random.split(key)
    pilot = Chains(walk, walk.positions(starts), settings, pilot_key, checkpoint)
    positions = pilot.draw(PILOT_DRAWS, "pilot", progress).positions
    points, ends = walk.points(np.concatenate(positions)), walk.points(positions[:, -1])

    # The first guess counts as one draw for each state, which keeps the estimate invertible.
    guess = np.asarray(walk.scale, float)
    share = len(walk.centre) / (len(points) + len(walk.centre))
    covariance = (1 - share) * np.atleast_2d(np.cov(points.T)) + share * guess @ guess.T
    walk = walk.whitened_by(points.mean(0), covariance)
    starts = walk.positions(ends)
    trace, diagnostics = draw_until_mixed(walk, starts, settings, main_key, checkpoint, progress)
    return SampledRewards(trace.monitored, diagnostics)


def value_information(problem: Problem) -> Square:
    """What the demonstrations would say of V, if each state's policy were its frequencies."""
    counts = np.asarray(problem.counts, float)
    visits = counts.sum(1, keepdims=True)
    policy = (counts + 0.1 / counts.shape[1]) / (visits + 0.1)
    slopes = float(problem.beta * problem.mdp.gamma) * np.asarray(problem.mdp.transition, float)
    centred = slopes - np.einsum("sa,sat->st", policy, slopes)[:, None]
    rows = np.concatenate(np.sqrt(visits * policy)[..., None] * centred)
    return rows.T @ rows
