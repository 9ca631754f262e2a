"""The whole evaluation: it measures whatever a policy offers, on data that no method chose."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from baselines.behaviour_cloning import AnyClone
from baselines.contract import InfersBestAction, Policy, PredictsExpert, learned_reward
from experiments.data.demonstrations import Demonstrations
from experiments.evaluation.actions import (
    best_action_metrics,
    held_out_metrics,
    uncertainty_table,
    unsaturated,
)
from experiments.evaluation.calibration import calibration_table
from experiments.evaluation.choices import held_out_choice_metrics
from experiments.evaluation.mixing import reward_mixing
from experiments.evaluation.occupancy import occupancy_distance
from experiments.evaluation.returns import final_episodes, return_metrics
from experiments.evaluation.rewards import agreement, band_table, good_and_bad
from experiments.evaluation.statistics import Metrics, rank_agreement
from experiments.seeds import Stream
from experiments.simulation.no_simulator import Environment
from experiments.simulation.rollouts import episode_returns, roll_out
from experiments.simulation.simulator import Simulator
from qvirl import Transitions
from qvirl.errors import require_count
from qvirl.posterior.distributions import Prediction
from qvirl.units import Bounds

MIXED_NOISES = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)

# Every fit reports all of these, as null where they do not apply.
RETURN_METRICS = "return", "normalized_return"
OPTIONAL_METRICS = (
    *("occupancy_distance", "action_mse", "log_likelihood", "predictive_coverage"),
    *("best_action_sd", "best_action_coverage", "uncertainty_spearman"),
    "held_out_uncertainty_spearman",
    *(f"reward_spearman_{level}" for level in ("transitions", "segments")),
)


@dataclass
class Report:
    """`tables` hold what the figures draw."""

    metrics: Metrics
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    episodes: int
    mixed_episodes: int
    mixed_episode_length: int
    segment_length: int

    def __post_init__(self) -> None:
        require_count(**vars(self))

    def run(
        self, policy: Policy, control: AnyClone, demos: Demonstrations, env: Environment, seed: int
    ) -> Report:
        report = Report(dict.fromkeys((*RETURN_METRICS, *OPTIONAL_METRICS)))
        bounds, held_out = demos.spaces_in(env).bounds, demos.held_out
        if held_out is not None:
            report.metrics |= _on_held_out(policy, held_out, demos.expert, bounds)
            if curves := _calibration(policy, held_out, demos.expert, bounds):
                report.tables["calibration"] = pd.concat(curves)
        if isinstance(env, Simulator):
            report.metrics |= self._in_simulator(policy, demos, env, seed)
            act, noises = (demos.expert or control).act, list(MIXED_NOISES)
            rollouts = partial(roll_out, env.make, act, max_steps=self.mixed_episode_length)
            mixed = np.resize(noises, self.mixed_episodes).tolist()
            episodes = rollouts(mixed, Stream.MIXED_QUALITY.generator(seed))
            fresh = partial(rollouts, noises, Stream.GOOD_AND_BAD.generator(seed))
        elif held_out is not None:
            episodes, fresh = held_out.episodes(), None
        else:
            return report

        steps = Transitions.concatenate(episodes)
        learned = learned_reward(policy, steps)
        if steps.rewards is not None:
            report.metrics |= self._agreement(learned, control, episodes)
        if learned is not None and fresh is not None:
            report.tables["reward_band"] = good_and_bad(policy, fresh(), learned, steps)
        elif learned is not None:
            report.tables["reward_band"] = band_table(policy, {"held-out": episodes[0]})
        if bounds is not None and (table := _uncertainty(policy, demos, steps)) is not None:
            report.tables["uncertainty"] = table
            prefix = "held_out_" if demos.expert is None else ""
            report.metrics[f"{prefix}uncertainty_spearman"] = rank_agreement(
                table["sd"], table["error"]
            )
        return report

    def _in_simulator(
        self, policy: Policy, demos: Demonstrations, simulator: Simulator, seed: int
    ) -> Metrics:
        final = final_episodes(policy, simulator, self.episodes, seed)
        metrics = return_metrics(final, simulator, demos.demonstrator_return, seed)
        if demos.held_out is not None:
            metrics["occupancy_distance"] = occupancy_distance(
                final, demos.held_out.episodes(), simulator.time_limit
            )
        return metrics

    def _agreement(
        self, learned: Prediction | None, control: AnyClone, episodes: list[Transitions]
    ) -> Metrics:
        steps = Transitions.concatenate(episodes)
        scores = {
            "constant": np.ones(len(steps)),
            "clone": control.expert_action(steps.observations).log_prob(steps.actions),
        }
        if learned is not None:
            scores["reward"] = learned.mean
        lengths, returns = np.array([(len(e), *episode_returns([e])) for e in episodes]).T
        metrics: Metrics = {"episode_length_spearman": rank_agreement(lengths, returns)}
        for name, values in scores.items():
            metrics |= agreement(name, values, episodes, self.segment_length)
        return metrics


def _on_held_out(
    policy: Policy, held_out: Transitions, expert: Policy | None, bounds: Bounds | None
) -> Metrics:
    metrics = reward_mixing(policy, held_out)
    if bounds is None:
        return metrics | held_out_choice_metrics(policy, held_out, expert)
    metrics |= held_out_metrics(policy, held_out, bounds)
    if isinstance(policy, InfersBestAction):
        metrics |= best_action_metrics(policy, held_out.observations, expert, bounds)
    return metrics


def _calibration(
    policy: Policy, held_out: Transitions, expert: Policy | None, bounds: Bounds | None
) -> list[pd.DataFrame]:
    states, cases = held_out.observations, []
    if isinstance(policy, PredictsExpert):
        cases.append(("expert's action", policy.expert_action(states), held_out.actions))
    if isinstance(policy, InfersBestAction) and expert is not None:
        cases.append(("best action", policy.best_action(states), expert.act(states)))
    return [
        calibration_table(name, belief, truth, bounds is None or unsaturated(truth, bounds))
        for name, belief, truth in cases
    ]


def _uncertainty(policy: Policy, demos: Demonstrations, mixed: Transitions) -> pd.DataFrame | None:
    """Against the expert's noise-free action if it is known, else against the recorded ones."""
    if demos.expert is not None:
        states, truth = mixed.observations, demos.expert.act(mixed.observations)
        if isinstance(policy, InfersBestAction):
            best = policy.best_action(states)
            return uncertainty_table(best.mean, best.variance, truth, "best action, noisy rollouts")
        where = "noisy rollouts"
    elif demos.held_out is not None:
        states, truth, where = demos.held_out.observations, demos.held_out.actions, "held out"
    else:
        return None
    if not isinstance(policy, PredictsExpert):
        return None
    mean, variance = policy.expert_action(states).moments()
    return uncertainty_table(mean, variance, truth, f"expert's action, {where}")
