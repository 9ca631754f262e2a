"""The whole evaluation: it measures whatever a policy offers, on data that no method chose."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from baselines.behaviour_cloning import AnyClone, ClonedPolicy
from baselines.contract import ImpliesReward, InfersBestAction, InfersReward, Policy, PredictsExpert
from experiments.evaluation.held_out import HELD_OUT_METRICS, NO_EXPERT, NO_PREDICTION, on_held_out
from experiments.evaluation.occupancy import occupancy_distance
from experiments.evaluation.pools import EXPERT_NOISES, Episodes, Pool
from experiments.evaluation.report import Report
from experiments.evaluation.returns import final_episodes, normalized_like, return_metrics
from experiments.evaluation.reward_intervals import good_and_bad, held_out_band
from experiments.evaluation.rewards import METHOD_METRICS, NO_REWARD, epic_metrics, judge_reward
from experiments.evaluation.statistics import rank_agreement
from experiments.fork.evaluation import fork_metrics, fork_tables
from experiments.fork.expert import ForkExpert
from experiments.runs.cache import NO_CACHE, SharedCache
from experiments.runs.seeds import Stream
from experiments.tasks.data.demonstrations import Demonstrations
from experiments.tasks.simulation.no_simulator import Environment
from experiments.tasks.simulation.probing import probe
from experiments.tasks.simulation.simulator import Simulator
from qvirl import Transitions
from qvirl.support.errors import require_count

log = logging.getLogger(__name__)

PROBED_LENGTH = 100
NO_SIMULATOR = "there is no simulator"
NOTHING_HELD_OUT = "no demonstration was held out"


@dataclass(frozen=True)
class Evaluation:
    """`episodes` are of the final policy. The `mixed_` settings give the size of the pool."""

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
        cache: SharedCache = NO_CACHE,
    ) -> Report:
        """Measure a policy. A metric that cannot be computed is None, and has a reason.

        Args:
            policy: What the method fitted.
            control: The clone whose log density is a control for the learned reward.
            demos: The demonstrations, with those that were held out.
            env: The task.
            seed: The run's seed. The pool does not depend on it.
            apprentice: A policy that acts in the simulator in `policy`'s place.
            cache: Where the jobs of a sweep share their pools.
        """
        report = Report({})
        noisy: Episodes = ()
        pool: Episodes = ()
        if isinstance(env, Simulator):
            report.add(self._acting(policy, apprentice, demos, env, seed))
            noisy, others = self._pool(control, demos, env, cache)
            pool = noisy + others
        else:
            report.skip(NO_SIMULATOR, "return", "normalized_return", "occupancy_distance")
            if demos.held_out is not None:
                noisy = pool = tuple(demos.held_out.episodes())
        if demos.held_out is None:
            report.skip(NOTHING_HELD_OUT, *HELD_OUT_METRICS)
        else:
            bounds = demos.spaces_in(env).bounds
            report.add(on_held_out(policy, demos.held_out, demos.expert, bounds))
        report.add(_uncertainty(policy, demos, env, noisy))
        if isinstance(control, ClonedPolicy):
            report.metrics["two_peak_evidence"] = control.clone.two_peak_evidence
        else:
            report.skip("the control is not a clone with a single peak", "two_peak_evidence")
        report.add(self._reward(policy, control, pool, env))
        report.add(self._epic(policy, control, demos, env, seed))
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
        report.reasons |= dict.fromkeys(
            ("demonstrator_return", "normalized_return", "unpractised_return"),
            "the demonstrations lack rewards or are not whole episodes"
            if demos.demonstrator_return is None
            else "the demonstrator does no better than random actions",
        )
        report.reasons["return_sd"] = "there was only one episode"
        if apprentice is not None:
            first = final_episodes(policy, simulator, self.episodes, seed)
            report.metrics["unpractised_return"] = normalized_like(report.metrics, first)
        if demos.held_out is None:
            report.skip(NOTHING_HELD_OUT, "occupancy_distance")
            return report
        shown = demos.held_out.episodes()
        distance = occupancy_distance(final, shown, simulator.time_limit)
        report.metrics["occupancy_distance"] = distance
        if isinstance(expert := demos.expert, ForkExpert):
            report.metrics |= fork_metrics(policy, expert, final)
            report.tables |= fork_tables(policy, expert, final, shown)
        return report

    def _pool(
        self, control: AnyClone, demos: Demonstrations, simulator: Simulator, cache: SharedCache
    ) -> tuple[Episodes, Episodes]:
        """The noisy expert's episodes, and the others."""
        pool = Pool(simulator, self.mixed_episodes, self.mixed_episode_length)
        settings = "env", "evaluation"
        if act := (demos.expert.act if demos.expert else pool.shipped_expert()):
            roll_out = partial(pool.noisy_expert, act)
            noisy = cache.fetch("noisy-expert", [*settings, "demos"], roll_out)
        else:
            noisy = pool.noisy_expert(control.act)
        others = cache.fetch("pool", settings, pool.other_behaviour)
        log.info(
            "Rewards are judged on %d noisy episodes of the %s and %d of other policies",
            *(len(noisy), "expert" if act else "clone", len(others)),
        )
        return noisy, others

    def _reward(
        self, policy: Policy, control: AnyClone, pool: Episodes, env: Environment
    ) -> Report:
        if not pool:
            return Report.skipping(f"{NO_SIMULATOR}, and {NOTHING_HELD_OUT}", *METHOD_METRICS)
        if pool[0].rewards is None:
            report = Report.skipping("no true rewards are known", *METHOD_METRICS)
        else:
            truth = env.true_coordinates if isinstance(env, Simulator) else ()
            report = judge_reward(policy, pool, control, truth, self.segment_length)
        if isinstance(policy, InfersReward | ImpliesReward):
            report.tables["reward_band"] = (
                good_and_bad(policy, pool)
                if isinstance(env, Simulator)
                else held_out_band(policy, pool[0])
            )
        return report

    def _epic(
        self, policy: Policy, control: AnyClone, demos: Demonstrations, env: Environment, seed: int
    ) -> Report:
        if not isinstance(policy, InfersReward | ImpliesReward):
            return Report.skipping(NO_REWARD, "reward_epic")
        if not isinstance(env, Simulator):
            return Report.skipping(NO_SIMULATOR, "reward_epic")
        act, length = (demos.expert or control).act, min(PROBED_LENGTH, self.mixed_episode_length)
        probes = probe(env, act, list(EXPERT_NOISES), length, Stream.PROBES.generator(seed))
        if probes is None:
            reason = "a copy of the simulator does not repeat what the simulator does"
            return Report.skipping(reason, "reward_epic", "clone_epic")
        return Report(epic_metrics(policy, control, probes))


def _uncertainty(
    policy: Policy, demos: Demonstrations, env: Environment, noisy: Sequence[Transitions]
) -> Report:
    """Against the expert's noise-free action if it is known, else against the recorded ones."""
    known, stand_in = names = "uncertainty_spearman", "held_out_uncertainty_spearman"
    if demos.spaces_in(env).bounds is None:
        return Report.skipping("the actions are discrete", *names)
    if demos.expert is not None and noisy:
        report, name = Report.skipping("the expert itself is known", stand_in), known
        states, where = Transitions.concatenate(noisy).observations, "noisy rollouts"
        truth = demos.expert.act(states)
    elif demos.held_out is not None:
        report, name = Report.skipping(NO_EXPERT, known), stand_in
        states, truth, where = demos.held_out.observations, demos.held_out.actions, "held out"
    else:
        return Report.skipping(NOTHING_HELD_OUT, *names)
    if name == known and isinstance(policy, InfersBestAction):
        best = policy.best_action(states)
        quantity, mean, variance = "best action", best.mean, best.variance
    elif isinstance(policy, PredictsExpert):
        quantity, (mean, variance) = "expert's action", policy.expert_action(states).moments()
    else:
        return Report.skipping(NO_PREDICTION, *names)
    # Each state's stated sd and actual error, as root mean squares over action dimensions.
    sd, error = np.sqrt(variance.mean(1)), np.sqrt(((mean - truth) ** 2).mean(1))
    table = pd.DataFrame({"quantity": f"{quantity}, {where}", "sd": sd, "error": error})
    report.add(Report({name: rank_agreement(table["sd"], table["error"])}, {"uncertainty": table}))
    return report
