"""`qvirl fit`: demonstrations in, an evaluated policy out."""

import logging
import time
from dataclasses import dataclass, field, replace
from functools import partial

from baselines.behaviour_cloning import BehaviourCloning
from baselines.contract import Method, Policy, Task
from experiments.evaluation.answers import answer_tables, in_words
from experiments.evaluation.protocol import Evaluation
from experiments.evaluation.report import Report
from experiments.evaluation.returns import learning_curve
from experiments.evaluation.statistics import Metrics
from experiments.jobs.engines import QVIRL, ValueWalk
from experiments.runs.cache import NO_CACHE, SharedCache
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.runs.own_priors import NamedFunction, unsaveable_functions
from experiments.runs.provenance import hash_transitions
from experiments.runs.saved import load_apprentice, load_policy
from experiments.tasks.data.auxiliary import AuxiliarySource
from experiments.tasks.data.demonstrations import Demonstrations, DemonstrationSource
from experiments.tasks.simulation.no_simulator import Environment, describe_space
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.simulator import Simulator
from qvirl import Posterior, Practice, Transitions
from qvirl.cloning.peaks import warn_of_two_peaks
from qvirl.practice.actors import PractisedActor
from qvirl.practice.snapshots import fingerprint
from qvirl.reward.priors import Prior
from qvirl.storage import load_model, save_model
from qvirl.support.errors import InputError, require_count
from qvirl.support.progress import silent

log = logging.getLogger(__name__)

# The settings that decide the demonstrations.
DATA = "env", "demos", "seed"


@dataclass(frozen=True)
class FitJob:
    seed: int
    method: Method
    env: Environment
    demos: DemonstrationSource
    auxiliary: AuxiliarySource
    evaluation: Evaluation
    control: BehaviourCloning
    apprentice: Practice = field(default_factory=Practice)

    def __post_init__(self) -> None:
        require_count(0, seed=self.seed)
        own = unsaveable_functions(self.prior)
        if own and not isinstance(self.method, QVIRL | ValueWalk):
            raise InputError("only QVIRL and ValueWalk take a prior with functions of your own")
        if not all(isinstance(function, NamedFunction) for function in own):
            raise InputError(
                "the prior has a function that the run could neither save nor find again. Name it "
                "in prior@method.prior=features or prior@method.prior=gp"
            )

    @property
    def prior(self) -> Prior | None:
        return getattr(self.method, "prior", None)

    @property
    def practice(self) -> Practice | None:
        """How a fit gathers its own auxiliary episodes, if it may."""
        simulated = isinstance(self.env, Simulator)
        return self.auxiliary.practice(self.apprentice) if simulated else None

    def task(self, demos: Demonstrations, make_env: RewardlessFactory) -> Task:
        """What the method is given, with nowhere yet to report or to save."""
        spaces = demos.spaces_in(self.env)
        return Task(
            demos=demos.training,
            action_bounds=spaces.bounds,
            make_env=make_env,
            gather_auxiliary=partial(self.gather_auxiliary, demos, make_env),
            seed=self.seed,
            action_count=spaces.action_count,
            practice=self.practice,
        )

    def train(self, run: Run) -> Metrics:
        load = partial(self.demos.load, self.env, self.seed)
        demos = load() if self.demos.path else run.cache.fetch("demonstrations", DATA, load)
        run.provenance["demonstrations_hash"] = hash_transitions(demos.training)
        save_model(demos, run.folder.demonstrations)
        make_env, spaces = RewardlessFactory(self.env.make), demos.spaces_in(self.env)
        log.info("The actions are %s", describe_space(spaces.actions))
        stages: dict[int, Policy | None] = {}
        resume_folder = run.folder.checkpoint / fingerprint(demos.training, self.env)
        # A resumed job has lost count of its earlier steps and seconds.
        resumed = any(resume_folder.glob("*"))

        def checkpoint(so_far: Policy) -> None:
            save_model(so_far, run.folder.checkpoint)
            # Each stage that is kept has taken at least twice the steps of the one before.
            if not resumed and make_env.steps >= 2 * max(stages, default=0):
                stages[make_env.steps] = so_far

        task = replace(
            self.task(demos, make_env),
            progress=run.progress,
            checkpoint=checkpoint,
            resume_folder=resume_folder,
        )
        start = time.perf_counter()
        policy = self.method.fit(task)
        if isinstance(policy, Posterior):
            policy.save(run.folder.model)
        else:
            save_model(policy, run.folder.model)
        seconds = time.perf_counter() - start
        if stages:
            save_model(tuple((stages | {make_env.steps: None}).items()), run.folder.stages)
        clone = partial(
            self.control.clone,
            demos.training,
            spaces.bounds,
            self.seed,
            silent,
            spaces.action_count,
        )
        save_model(run.cache.fetch("control", [*DATA, "control"], clone), run.folder.control)
        costs: Metrics = {"fit_seconds": seconds, "simulator_steps": make_env.steps}
        return dict.fromkeys(costs) if resumed else costs

    def gather_auxiliary(
        self, demos: Demonstrations, make_env: RewardlessFactory
    ) -> Transitions | None:
        spaces, simulated = demos.spaces_in(self.env), isinstance(self.env, Simulator)
        read = partial(self.demos.read, env=self.env, spaces=spaces)
        return self.auxiliary.gather(
            demos, spaces, read, make_env if simulated else None, self.seed
        )

    @staticmethod
    def evaluate(
        folder: RunFolder,
        seed: int,
        env: Environment,
        evaluation: Evaluation,
        *,
        cache: SharedCache = NO_CACHE,
        prior: Prior | None = None,
    ) -> Report:
        policy, apprentice = load_policy(folder, prior), load_apprentice(folder)
        control, demos = map(load_model, (folder.control, folder.demonstrations))
        settings = folder.read_settings()
        report = evaluation.run(policy, control, demos, env, seed, apprentice, cache)
        if folder.stages.exists() and isinstance(env, Simulator):
            stages = load_model(folder.stages)
            report.add(learning_curve(stages, env, evaluation.episodes, seed, report.metrics))
        # The engines have warned already.
        if not (isinstance(policy, Posterior) or settings["method"].get("components", 1) > 1):
            warn_of_two_peaks(report.metrics["two_peak_evidence"])
        report.metrics |= getattr(policy, "diagnostics", {})
        if isinstance(policy, Posterior):
            if policy.apprentice is not None:
                kept = isinstance(policy.apprentice, PractisedActor)
                report.metrics["practice_kept"] = float(kept)
            known = env.known_reward if isinstance(env, Simulator) else None
            report.add(answer_tables(policy, known))
            report.answer = in_words(policy, report.metrics)
        return report
