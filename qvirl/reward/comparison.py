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
from qvirl.reward.terms import Terms

FeatureMap = Callable[[np.ndarray, np.ndarray], Float[np.ndarray, "n features"]]
Differences = Float[np.ndarray, "segments features"]
Segments = Int[np.ndarray, "segments 3"]

# The shortest segment. The posterior's are longer where episodes allow, so their ends matter less.
SEGMENT_LENGTH, LONG_SEGMENT = 25, 100
SEGMENTS = 1000
BLOCK = 5000
MOST_EXPERT_STEPS = 10_000
TELLING_ENDINGS, FAR_SOONER = 3, 0.2
# Persistence is judged from at least this many segments, and is never 0 for what moves.
FEWEST_SEGMENTS, LEAST_PERSISTENCE = 20, 1e-4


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


def segments_of(steps: Transitions, length: int = SEGMENT_LENGTH) -> Segments:
    """Each segment's first row, the row after its last, and its length.

    No reward follows a termination, so a terminated episode runs on with steps that have no rows,
    for at least half a segment. Any other episode's last segment is shorter, or else is dropped.
    """
    edges = np.flatnonzero(np.diff(steps.episode_numbers(), prepend=-1, append=-1))
    segments = [np.empty((0, 3), int)]
    for first, last in pairwise(edges):
        # A lone step is no episode: it may have been drawn from anywhere.
        ended = steps.terminated[last - 1] and last > first + 1
        starts = np.arange(first, last + (length // 2 if ended else 1 - SEGMENT_LENGTH), length)
        rows = np.column_stack([starts, starts + length]).clip(max=last)
        lengths = np.full(len(rows), length) if ended else rows[:, 1] - rows[:, 0]
        segments.append(np.column_stack([rows, lengths]))
    return np.vstack(segments)


def segment_means(
    features: FeatureMap, steps: Transitions, segments: Segments
) -> Float[np.ndarray, "segments features"]:
    """Each segment's features, averaged over its whole length."""
    means = []
    for block in np.array_split(segments, min(segments[:, 2].sum() // BLOCK + 1, len(segments))):
        first, last, lengths = block.T
        rows = np.concatenate([np.arange(*span) for span in zip(first, last, strict=True)])
        values = features(steps.observations[rows], steps.actions[rows])
        members = np.repeat(np.eye(len(block), dtype=values.dtype), last - first, axis=1)
        means.append(members @ values / lengths[:, None])
    return np.vstack(means, dtype=np.float64)


def without_accidents(demos: Transitions, others: Sequence[Transitions]) -> Transitions:
    """The demonstrations, with an accidental termination marked as a cut-off instead.

    One or two endings do not show that the expert seeks them. It more likely just fell if most of
    its steps lead to no ending, or if another policy ends an episode far sooner.
    """
    if not 0 < (endings := demos.terminated.sum()) < TELLING_ENDINGS:
        return demos
    theirs = np.concatenate([[], *map(_terminated_lengths, others)])
    outrun = np.any((theirs > 1) & (theirs < FAR_SOONER * len(demos) / endings))
    if not (outrun or 2 * _terminated_lengths(demos).sum() < len(demos)):
        return demos
    never = np.zeros(len(demos), bool)
    return demos.replace(terminated=never, truncated=demos.truncated | demos.terminated)


def _terminated_lengths(steps: Transitions) -> Int[np.ndarray, " episodes"]:
    numbers = steps.episode_numbers()
    return np.bincount(numbers)[numbers[steps.terminated]]


def expert_mean(
    features: FeatureMap, demos: Transitions, rng: np.random.Generator, length: int = SEGMENT_LENGTH
) -> Float[np.ndarray, " features"]:
    """Its terminations are followed by a segment's worth of nothing, as other policies' are."""
    some = demos[np.sort(rng.permutation(len(demos))[:MOST_EXPERT_STEPS])]
    alive_share = 1 / (1 + length * demos.terminated.mean())
    return alive_share * features(some.observations, some.actions).mean(0, dtype=np.float64)


def drawn_segment_means(
    features: FeatureMap, kinds: Sequence[Transitions], rng: np.random.Generator
) -> list[Float[np.ndarray, "segments features"]]:
    """Equally many from each kind that has an episode which fills a segment."""
    found = [(steps, each) for steps in kinds if len(each := segments_of(steps, LONG_SEGMENT))]
    means = []
    for steps, segments in found:
        drawn = np.resize(rng.permutation(len(segments)), SEGMENTS // len(found))
        distinct, repeats = np.unique(drawn, return_inverse=True)
        means.append(segment_means(features, steps, segments[distinct])[repeats])
    return means


def differences(
    features: FeatureMap, demos: Transitions, kinds: Sequence[Transitions], rng: np.random.Generator
) -> Differences:
    """The expert's mean features, less those of each drawn segment. There may be no rows."""
    expert = expert_mean(features, without_accidents(demos, kinds), rng, LONG_SEGMENT)
    return expert - np.vstack(
        [np.empty((0, len(expert))), *drawn_segment_means(features, kinds, rng)]
    )


def persistence(terms: Terms, kinds: Sequence[Transitions]) -> Float[np.ndarray, " z"]:
    """The share of each coordinate's variance that lies between segments, and not within them.

    It is near 1 for what a policy can hold, such as a posture or a speed, and near 0 for what
    averages out under any policy, such as a joint's velocity. Without whole segments it is 1.
    It is 0 for what no step ever changes, such as a goal's position, since no policy earns that.
    """
    size, rng = len(terms.spread), np.random.default_rng(0)
    none = np.empty((0, len(terms.per_user_unit)))
    means = np.vstack([none, *drawn_segment_means(terms, kinds, rng)])
    shares = np.ones(size)
    if len(means) == 0:
        return shares
    whole = means[means[:, -1] == 1]
    if len(np.unique(whole, axis=0)) >= FEWEST_SEGMENTS:
        x, squares = whole[:, :size], 2 * whole[:, size : 2 * size] + 1
        total = squares.mean(0) - x.mean(0) ** 2
        shares = np.clip(x.var(0) / total.clip(LEAST_PERSISTENCE), LEAST_PERSISTENCE, 1)
    moves = np.any([(s.observations != s.next_observations).any(0) for s in kinds], axis=0)
    shares[: len(moves)] *= moves
    return shares


def most_probable_weights(
    rows: Differences, strength: float, prior_sd: Float[np.ndarray, " features"]
) -> Float[np.ndarray, " features"]:
    """The mode of `strength * mean(log sigmoid(rows @ w))` under independent normal priors."""
    weights, share = np.zeros(rows.shape[1]), strength / len(rows)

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
