"""The whole evaluation: it measures whatever a policy offers, on data that no method chose."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from baselines.behaviour_cloning import AnyClone, ClonedPolicy
from baselines.contract import InfersBestAction, Policy, PredictsExpert, learned_reward
from experiments.evaluation.actions import uncertainty_table
from experiments.evaluation.bands import align, aligned_coverage, band_table, good_and_bad
from experiments.evaluation.held_out import on_held_out
from experiments.evaluation.occupancy import occupancy_distance
from experiments.evaluation.report import Report
from experiments.evaluation.returns import final_episodes, return_metrics
from experiments.evaluation.rewards import epic_metrics, reward_metrics
from experiments.evaluation.statistics import rank_agreement
from experiments.fork.evaluation import fork_metrics, fork_tables
from experiments.fork.expert import ForkExpert
from experiments.runs.seeds import Stream
from experiments.tasks.data.demonstrations import Demonstrations
from experiments.tasks.simulation.no_simulator import Environment
from experiments.tasks.simulation.probing import probe
from experiments.tasks.simulation.rollouts import Act, roll_out, true_rewards
from experiments.tasks.simulation.simulator import Simulator
from qvirl import Transitions
from qvirl.support.errors import require_count

MIXED_NOISES = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
PROBED_LENGTH = 100

# Every fit reports all of these, as null where they do not apply.
RETURN_METRICS = "return", "normalized_return"
OPTIONAL_METRICS = (
    *("occupancy_distance", "action_mse", "log_likelihood", "predictive_coverage"),
    *("best_action_sd", "best_action_coverage", "uncertainty_spearman"),
    *("held_out_uncertainty_spearman", "two_peak_evidence"),
    *("reward_coverage", "reward_epic", "reward_unshaped_distance"),
    *(f"reward_spearman_{level}" for level in ("transitions", "segments")),
)


@dataclass(frozen=True)
class Evaluation:
    episodes: int
    mixed_episodes: int
    mixed_episode_length: int
    segment_length: int

    def __post_init__(self) -> None:
        require_count(**vars(self))

    def run(
        self,
        policy: Policy,
        control: AnyClone,
        demos: Demonstrations,
        env: Environment,
        seed: int,
        apprentice: Policy | None = None,
    ) -> Report:
        """An `apprentice` acts in the simulator in the policy's place."""
        report = Report(dict.fromkeys((*RETURN_METRICS, *OPTIONAL_METRICS)))
        bounds, held_out = demos.spaces_in(env).bounds, demos.held_out
        if isinstance(control, ClonedPolicy):
            report.metrics["two_peak_evidence"] = control.clone.two_peak_evidence
        if held_out is not None:
            report.add(on_held_out(policy, held_out, demos.expert, bounds))
        if isinstance(env, Simulator):
            report.add(self._acting(policy, apprentice, demos, env, seed))
            noises = np.resize(MIXED_NOISES, self.mixed_episodes).tolist()
            act, rng = (demos.expert or control).act, Stream.MIXED_QUALITY.generator(seed)
            episodes = roll_out(env.make, act, noises, rng, self.mixed_episode_length)
            report.add(self._reward_in_simulator(policy, control, act, episodes, env, seed))
        elif held_out is not None:
            episodes = held_out.episodes()
            if learned_reward(policy, episodes[0]) is not None:
                report.tables["reward_band"] = band_table(policy, {"held-out": episodes[0]})
        else:
            return report

        steps = Transitions.concatenate(episodes)
        if steps.rewards is not None:
            report.metrics |= reward_metrics(policy, control, episodes, self.segment_length)
        if bounds is not None and (table := _uncertainty(policy, demos, steps)) is not None:
            report.tables["uncertainty"] = table
            prefix = "held_out_" if demos.expert is None else ""
            report.metrics[f"{prefix}uncertainty_spearman"] = rank_agreement(
                table["sd"], table["error"]
            )
        return report

    def _acting(
        self,
        policy: Policy,
        apprentice: Policy | None,
        demos: Demonstrations,
        simulator: Simulator,
        seed: int,
    ) -> Report:
        final = final_episodes(apprentice or policy, simulator, self.episodes, seed)
        report = Report(return_metrics(final, simulator, demos.demonstrator_return, seed))
        if apprentice is not None:
            first = final_episodes(policy, simulator, self.episodes, seed)
            before = return_metrics(first, simulator, demos.demonstrator_return, seed)
            report.metrics["unpractised_return"] = before["normalized_return"]
        if demos.held_out is not None:
            shown = demos.held_out.episodes()
            report.metrics["occupancy_distance"] = occupancy_distance(
                final, shown, simulator.time_limit
            )
            if isinstance(expert := demos.expert, ForkExpert):
                report.metrics |= fork_metrics(policy, expert, final)
                report.tables |= fork_tables(policy, expert, final, shown)
        return report

    def _reward_in_simulator(
        self,
        policy: Policy,
        control: AnyClone,
        act: Act,
        mixed: list[Transitions],
        simulator: Simulator,
        seed: int,
    ) -> Report:
        steps, noises = Transitions.concatenate(mixed), list(MIXED_NOISES)
        if (learned := learned_reward(policy, steps)) is None:
            return Report({})
        rng, alignment = Stream.GOOD_AND_BAD.generator(seed), align(learned, true_rewards(steps))
        fresh = roll_out(simulator.make, act, noises, rng, self.mixed_episode_length)
        metrics = {"reward_coverage": aligned_coverage(policy, fresh, *alignment)}
        length = min(PROBED_LENGTH, self.mixed_episode_length)
        if probes := probe(simulator, act, noises, length, Stream.PROBES.generator(seed)):
            metrics |= epic_metrics(policy, control, probes)
        return Report(metrics, {"reward_band": good_and_bad(policy, fresh, *alignment)})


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
