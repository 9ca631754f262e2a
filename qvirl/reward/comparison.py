"""The comparison likelihood: the expert earns more than segments of other policies' episodes do.

Along any trajectory the advantages add up to the return that it gives away, and the expert's are
near zero. So over a segment that is long enough for the values at its ends to matter little, the
expert earns at least what any other policy does, whether or not it is Boltzmann.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg, special

from qvirl.data.transitions import Transitions

FeatureMap = Callable[[np.ndarray, np.ndarray], Float[np.ndarray, "n features"]]
Differences = Float[np.ndarray, "segments features"]

SEGMENT_LENGTH = 25
SEGMENTS = 1000
MOST_EXPERT_STEPS = 10_000


class Comparisons(NamedTuple):
    """The log-likelihood `share * sum(log sigmoid(rows @ w + offsets))`."""

    rows: Differences
    offsets: Float[np.ndarray, " segments"]
    share: float
    temperature: float

    @classmethod
    def of(cls, margins: Differences, strength: float, temperature: float) -> Self:
        """The last column of `margins` belongs to the prior's mean, whose weight is 1."""
        scaled = margins / temperature
        return cls(scaled[:, :-1], scaled[:, -1], strength / max(len(margins), 1), temperature)


def segments_of(steps: Transitions) -> Int[np.ndarray, "segments 2"]:
    """The first row of each segment, and the row after its last.

    No reward follows a termination, so a terminated episode runs on with steps that have no rows,
    for at least half a segment. Any other episode loses the steps that fill no whole segment.
    """
    edges = np.flatnonzero(np.diff(steps.episode_numbers(), prepend=-1, append=-1))
    segments = []
    for first, last in pairwise(edges):
        reach = last + (SEGMENT_LENGTH // 2 if steps.terminated[last - 1] else 1 - SEGMENT_LENGTH)
        starts = np.arange(first, reach, SEGMENT_LENGTH)
        segments.append(np.column_stack([starts, starts + SEGMENT_LENGTH]).clip(max=last))
    return np.vstack([np.empty((0, 2), int), *segments])


def segment_means(
    features: FeatureMap, steps: Transitions, segments: Int[np.ndarray, "segments 2"]
) -> Float[np.ndarray, "segments features"]:
    """Each segment's features, averaged over its whole length."""
    means = []
    for block in np.array_split(segments, len(segments) // 200 + 1):
        rows = block[:, :1] + np.arange(SEGMENT_LENGTH)
        lived, rows = rows < block[:, 1:], rows.clip(max=len(steps) - 1).ravel()
        values = features(steps.observations[rows], steps.actions[rows])
        by_step = values.reshape(*lived.shape, values.shape[1])
        means.append(np.einsum("st,stf->sf", lived.astype(values.dtype), by_step) / SEGMENT_LENGTH)
    return np.vstack(means, dtype=np.float64)


def expert_mean(
    features: FeatureMap, demos: Transitions, rng: np.random.Generator
) -> Float[np.ndarray, " features"]:
    """Its terminations are followed by a segment's worth of nothing, as other policies' are."""
    some = demos[np.sort(rng.permutation(len(demos))[:MOST_EXPERT_STEPS])]
    alive_share = 1 / (1 + SEGMENT_LENGTH * demos.terminated.mean())
    return alive_share * features(some.observations, some.actions).mean(0, dtype=np.float64)


def differences(
    features: FeatureMap,
    demos: Transitions,
    kinds: Sequence[Transitions],
    rng: np.random.Generator,
    count: int = SEGMENTS,
) -> Differences:
    """The expert's mean features, less those of `count` segments drawn equally from each kind.

    There are no rows if no kind has an episode that fills a segment.
    """
    expert = expert_mean(features, demos, rng)
    found = [(steps, each) for steps in kinds if len(each := segments_of(steps))]
    means = [np.empty((0, len(expert)))]
    for steps, segments in found:
        drawn = np.resize(rng.permutation(len(segments)), count // len(found))
        distinct, repeats = np.unique(drawn, return_inverse=True)
        means.append(segment_means(features, steps, segments[distinct])[repeats])
    return expert - np.vstack(means)


def most_probable_weights(
    rows: Differences,
    strength: float,
    prior_sd: Float[np.ndarray, " features"],
    start: Float[np.ndarray, " features"] | None = None,
) -> Float[np.ndarray, " features"]:
    """The mode of `strength * mean(log sigmoid(rows @ w))` under independent normal priors."""
    weights, share = np.zeros(rows.shape[1]) if start is None else start, strength / len(rows)

    def log_density(w: Float[np.ndarray, " features"]) -> float:
        return share * special.log_expit(rows @ w).sum() - np.sum((w / prior_sd) ** 2) / 2

    for _ in range(50):
        losing = special.expit(-rows @ weights)
        gradient = share * losing @ rows - weights / prior_sd**2
        scaled = rows * np.sqrt(share * losing * (1 - losing))[:, None]
        step = linalg.solve(scaled.T @ scaled + np.diag(prior_sd**-2.0), gradient, assume_a="pos")
        if step @ gradient < 1e-3:
            break
        while log_density(weights + step) < log_density(weights):
            step /= 2
        weights = weights + step
    return weights
