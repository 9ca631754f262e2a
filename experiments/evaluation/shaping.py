"""Distances between rewards that ignore scale and offset, and much of potential shaping.

Both are sqrt((1 - correlation) / 2) of what is left: 0 for the same reward, 0.71 for an unrelated
one, and 1 for the opposite.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from experiments.tasks.simulation.probing import Probes
from qvirl import Transitions
from qvirl.data.scaling import Scaling

Values = Float[np.ndarray, " n"]
Reward = Callable[[Transitions], Values]

GAMMA = 0.95
MOST_POTENTIAL_FEATURES = 300
STEPS_A_FEATURE = 10


def epic_distance(first: Reward, second: Reward, probes: Probes) -> float | None:
    """EPIC (Gleave et al., 2021), but with each probed action's own successor."""
    return pearson_distance(*(_canonical(reward, probes) for reward in (first, second)))


def unshaped_distance(first: Values, second: Values, steps: Transitions) -> float | None:
    """After the least-squares fit of a shaping term is taken from each.

    Unlike `epic_distance`, this removes shaping that a reward of (s, a) holds through the dynamics.
    """
    size, rng = steps.observation_dim, np.random.default_rng(0)
    count = min(MOST_POTENTIAL_FEATURES, len(steps) // STEPS_A_FEATURE - size)
    if count < 0:
        return None
    scaling = Scaling.from_data(steps.observations, steps.observations[:0])
    frequencies, phases = rng.normal(0, size**-0.5, (size, count)), rng.uniform(0, 2 * np.pi, count)

    def potentials(observations: Float[np.ndarray, "n obs"]) -> Float[np.ndarray, "n features"]:
        states = scaling.to_model(observations)
        return np.column_stack(
            [np.ones(len(states)), states, np.cos(states @ frequencies + phases)]
        )

    shaping = steps.discounts(GAMMA)[:, None] * potentials(steps.next_observations)
    design = np.column_stack([np.ones(len(steps)), shaping - potentials(steps.observations)])
    both = np.column_stack([first, second])
    left = both - design @ np.linalg.lstsq(design, both, rcond=1e-6)[0]
    return pearson_distance(*np.where(left.std(0) > 1e-6 * np.abs(both).max(0), left, 0).T)


def pearson_distance(first: Values, second: Values) -> float | None:
    """None if either is constant."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(np.sqrt(np.clip((1 - np.corrcoef(first, second)[0, 1]) / 2, 0, 1)))


def _canonical(reward: Reward, probes: Probes) -> Values:
    """R + gamma E R(s', A) - E R(s, A), less a constant. After a termination there is only 0."""
    means = reward(probes.tried).astype(float).reshape(-1, probes.action_count).mean(1)
    future = probes.steps.discounts(GAMMA) * means[probes.next_states]
    canonical = reward(probes.steps) + future - means[probes.states]
    # An offset would count once at a terminal step, and once more through any other's future.
    for alike in probes.steps.terminated, ~probes.steps.terminated:
        canonical[alike] -= canonical[alike].sum() / max(alike.sum(), 1)
    return canonical
