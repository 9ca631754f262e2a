"""Telling a reset of the task from a step of its dynamics."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

Flags = Bool[np.ndarray, " n"]
Scores = Float[np.ndarray, " n"]

# These bound the cost for large files.
MOST_COLUMNS, MOST_FITTED_ROWS = 64, 5000
# Linear dynamics are fitted if there are this many rows for each coefficient.
ROWS_A_COEFFICIENT = 10
# Scores are in units of this quantile of the ordinary steps, so a tenth of those may be resets.
USUAL = 0.9
# The score that makes one step a reset, and that which makes a set of suspected steps resets.
CERTAIN, SUSPECT = 5.0, 1.5


@dataclass(frozen=True)
class Surprise:
    """How unlike an ordinary step each step is.

    There are two signs of a reset: linear dynamics predict it badly, and it leaps towards the
    file's first state, since most tasks start every episode in much the same place.

    Attributes:
        scores: The stronger of the two signs, in units of its usual size. NaN if unknown.
        jumps: The steps that are resets on their own evidence.
        ordinary_count: How many steps the usual size was measured on.
    """

    scores: Scores
    jumps: Flags
    ordinary_count: int

    @classmethod
    def of(
        cls,
        observations: Float[np.ndarray, "n obs"],
        actions: Float[np.ndarray, "n act"],
        successors: Float[np.ndarray, "m obs"],
        ordinary: Flags,
    ) -> Self:
        """`ordinary` marks steps away from any known end. The last row may have no successor."""
        errors, medians, leaps = np.full((3, len(observations)), np.nan)
        far, home = np.zeros((2, len(observations)), bool)
        known = np.flatnonzero(ordinary[: len(successors)])
        sample = np.random.default_rng(0).permutation(known)[:MOST_FITTED_ROWS]
        # Contact forces and switches are left out: they are still for most steps, and then jump.
        changes = (successors[sample] != observations[sample]).sum(0)
        if len(columns := np.flatnonzero(2 * changes > changes.max())) == 0:
            return cls(errors, far, 0)
        columns = columns[:: -(-len(columns) // MOST_COLUMNS)]

        def steps(rows: Int[np.ndarray, " k"]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """States relative to the first, the dynamics' inputs, and moves."""
            here = observations[np.ix_(rows, columns)].astype(float) - observations[0, columns]
            there = successors[np.ix_(rows, columns)].astype(float) - observations[0, columns]
            return here, np.hstack([here, actions[rows]]), there - here

        states, inputs, moves = steps(sample)
        predict = _linear_dynamics(inputs, moves)
        spread = np.maximum(states.std(0), np.abs(moves).mean(0))
        usual_error = np.maximum(_usual(moves - predict(inputs)), 1e-3 * spread)
        usual_move, large_error = _usual(moves), np.maximum(CERTAIN * usual_error, spread / 2)
        for rows in np.array_split(np.arange(len(successors)), len(successors) // 4096 + 1):
            states, inputs, moves = steps(rows)
            missed = np.abs(moves - predict(inputs))
            # The root keeps one coordinate, such as an angle that wraps, from deciding alone.
            errors[rows] = np.sqrt(missed / usual_error).mean(1) ** 2
            medians[rows] = np.median(missed / usual_error, axis=1)
            far[rows] = ((missed > large_error) & (np.abs(moves) > usual_move)).mean(1) > 0.5
            before, after = ((np.abs(x) / spread).mean(1) for x in (states, states + moves))
            leaps[rows], home[rows] = before - after, after < before / 2
        errors, leaps = (x / max(_usual(x[sample]), 1e-3) for x in (errors, leaps))
        jumps = (far & (_contrast(medians) > CERTAIN)) | (home & (_contrast(leaps) > CERTAIN))
        return cls(np.maximum(errors, leaps), jumps, len(sample))

    def are_resets(self, rows: Flags) -> bool:
        """Whether these steps mostly stand out, even from their neighbours."""
        return _median(_contrast(self.scores), rows) > SUSPECT

    def could_be_steps(self, rows: Flags) -> bool:
        """Whether there is no strong sign that these steps are resets. Few need a stronger one."""
        evidence = max(min(rows.sum(), self.ordinary_count / 4), 1)
        return not _median(self.scores, rows) > SUSPECT + 2 * CERTAIN / evidence


def _contrast(scores: Scores) -> Scores:
    """Scores relative to their neighbours', where those are high. Fast motion lasts some steps."""
    padded = np.pad(np.fmax(scores, 1), 1, constant_values=1)
    return scores / np.maximum(padded[:-2], padded[2:])


def _median(scores: Scores, rows: Flags) -> float:
    known = scores[rows & ~np.isnan(scores)]
    return float(np.median(known)) if len(known) else np.nan


def _usual(errors: Float[np.ndarray, "n *dim"]) -> Float[np.ndarray, "*dim"]:
    return np.quantile(np.abs(errors), USUAL, axis=0, method="lower")


def _linear_dynamics(
    inputs: Float[np.ndarray, "n z"], moves: Float[np.ndarray, "n obs"]
) -> Callable[[Float[np.ndarray, "m z"]], Float[np.ndarray, "m obs"]]:
    """Least squares without the worst rows, which may be resets. With few rows, no movement."""
    centre, scale = inputs.mean(0), np.where(np.ptp(inputs, axis=0) > 0, inputs.std(0), 1)

    def features(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([(rows - centre) / scale, np.ones(len(rows))])

    design = features(inputs)
    weights = np.zeros((design.shape[1], moves.shape[1]))
    for _ in range(3 if len(design) >= ROWS_A_COEFFICIENT * len(weights) else 0):
        misses = (np.abs(moves - design @ weights) / np.abs(moves).mean(0)).sum(1)
        kept = misses <= _usual(misses)
        weights = np.linalg.lstsq(design[kept], moves[kept], rcond=1e-6)[0]
    return lambda rows: features(rows) @ weights
