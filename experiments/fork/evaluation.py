"""What only the fork can measure: collisions, and a policy's peaks beside the true ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy import ndimage, special

from baselines.contract import InfersReward, Policy, PredictsExpert
from experiments.evaluation.statistics import Metrics
from experiments.fork import rules
from experiments.fork.expert import ACTION_LEVELS, ACTIONS, ForkExpert
from experiments.tasks.worlds.grids import grid_of
from qvirl import Transitions

Probabilities = Float[np.ndarray, " cells"]

# A peak lower than this share of the highest is not counted.
LEAST_HEIGHT = 0.05
# A peak's weight is the probability within this distance of it. Two peaks are twice as far apart.
PEAK_RADIUS = 0.35
SHOWN_EPISODES = 40


def fork_metrics(policy: Policy, expert: ForkExpert, episodes: Sequence[Transitions]) -> Metrics:
    last = Transitions.concatenate([episode[-1:] for episode in episodes])
    arrived = rules.at_goal(last.next_observations)
    metrics: Metrics = {
        "goal_share": float(arrived.mean()),
        "collision_share": float(np.mean(last.terminated & ~arrived)),
    }
    if not isinstance(policy, PredictsExpert):
        return metrics
    true, fitted = np.exp(_log_policies(policy, expert))
    peaks, found = peaks_of(true), peaks_of(fitted)
    near = np.linalg.norm(ACTIONS - peaks[:, None], axis=2) < PEAK_RADIUS
    return metrics | {
        "fork_peaks": len(found),
        "fork_peak_error": float(np.linalg.norm(peaks[:, None] - found, axis=2).min(1).max()),
        "fork_weight_error": float(np.abs(near @ (fitted - true)).max()),
        "fork_total_variation": float(np.abs(fitted - true).sum() / 2),
    }


def fork_tables(
    policy: Policy,
    expert: ForkExpert,
    episodes: Sequence[Transitions],
    demonstrated: Sequence[Transitions],
) -> dict[str, pd.DataFrame]:
    paths = [
        pd.DataFrame(
            np.vstack([each.observations, each.next_observations[-1:]]), columns=["x", "y"]
        ).assign(who=who, episode=number)
        for who, several in (("expert", demonstrated), ("apprentice", episodes))
        for number, each in enumerate(several[:SHOWN_EPISODES])
    ]
    tables = {"fork_rollouts": pd.concat(paths)}
    if isinstance(policy, PredictsExpert):
        true, fitted = (x - x.max() for x in _log_policies(policy, expert) / expert.beta)
        columns = {"x": ACTIONS[:, 0], "y": ACTIONS[:, 1], "true": true, "fitted": fitted}
        tables["fork_q"] = pd.DataFrame(columns)
    if isinstance(policy, InfersReward):
        states = grid_of(np.linspace(-1, 1.3, 47), np.linspace(-1, 1, 41))
        actions = expert.act(states)
        learned, successors = policy.reward(states, actions), states + rules.STRIDE * actions
        true = rules.outcome(states, actions, successors, False, expert.symmetry).reward
        columns = {"true": true, "mean": learned.mean, "sd": learned.sd}
        tables["fork_reward"] = pd.DataFrame({"x": states[:, 0], "y": states[:, 1], **columns})
    return tables


def peaks_of(probabilities: Probabilities) -> Float[np.ndarray, "peaks 2"]:
    table = probabilities.reshape(len(ACTION_LEVELS), -1)
    highest = (table == ndimage.maximum_filter(table, 9)) & (table > LEAST_HEIGHT * table.max())
    return ACTIONS[highest.ravel()]


def _log_policies(policy: PredictsExpert, expert: ForkExpert) -> Float[np.ndarray, "2 cells"]:
    """The true one and the fitted one, at the middle of the start."""
    fitted = policy.expert_action(np.tile(rules.START, (len(ACTIONS), 1))).log_prob(ACTIONS)
    return special.log_softmax(
        [expert.beta * expert.q_values(rules.START[None])[0], fitted], axis=1
    )
