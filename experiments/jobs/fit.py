"""`qvirl fit`: demonstrations in, an evaluated policy out."""

import logging
import time
from dataclasses import dataclass
from functools import partial

from baselines.behaviour_cloning import BehaviourCloning
from baselines.contract import Method, Task
from baselines.practice.apprentice import Practice
from experiments.evaluation.protocol import Evaluation
from experiments.evaluation.report import Report
from experiments.jobs.engines import QVIRL, ValueWalk
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.runs.provenance import hash_transitions
from experiments.tasks.data.auxiliary import AuxiliarySource
from experiments.tasks.data.demonstrations import Demonstrations, DemonstrationSource
from experiments.tasks.simulation.no_simulator import Environment, describe_space
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.simulator import Simulator
from qvirl import InputError, MixturePosterior, Posterior, Transitions
from qvirl.cloning.peaks import warn_of_two_peaks
from qvirl.data.bounds import as_box
from qvirl.posterior.assemble import AnyPosterior
from qvirl.storage import load_model, save_model
from qvirl.support.errors import require_count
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
    apprentice: Practice | None = None

    def __post_init__(self) -> None:
        require_count(0, seed=self.seed)
        if self.apprentice is not None:
            spaces = self.env.spaces if isinstance(self.env, Simulator) else None
            if spaces is None or as_box(spaces.bounds, spaces.action_dim) is None:
                raise InputError("practice needs a simulator with bounded continuous actions")
            if not isinstance(self.method, QVIRL | ValueWalk):
                raise InputError("practice needs the posterior of method=qvirl or valuewalk")

    def train(self, run: Run) -> dict[str, float]:
        load = partial(self.demos.load, self.env, self.seed)
        demos = load() if self.demos.path else run.cache.fetch("demonstrations", DATA, load)
        run.provenance["demonstrations_hash"] = hash_transitions(demos.training)
        save_model(demos, run.folder.demonstrations)
        make_env, spaces = RewardlessFactory(self.env.make), demos.spaces_in(self.env)
        log.info("The actions are %s", describe_space(spaces.actions))
        task = Task(
            demos=demos.training,
            action_bounds=spaces.bounds,
            make_env=make_env,
            gather_auxiliary=partial(self.gather_auxiliary, demos, make_env),
            seed=self.seed,
            progress=run.progress,
            checkpoint=partial(save_model, folder=run.folder.checkpoint),
            action_count=spaces.action_count,
            resume_folder=run.folder.checkpoint,
        )
        start = time.perf_counter()
        policy = self.method.fit(task)
        save_model(policy, run.folder.model)
        if self.apprentice is not None:
            assert isinstance(policy, Posterior | MixturePosterior)
            save_model(self.apprentice.improve(policy, task), run.folder.apprentice)
        seconds = time.perf_counter() - start
        clone = partial(
            self.control.clone,
            demos.training,
            spaces.bounds,
            self.seed,
            silent,
            spaces.action_count,
        )
        save_model(run.cache.fetch("control", [*DATA, "control"], clone), run.folder.control)
        return {"fit_seconds": seconds, "simulator_steps": make_env.steps}

    def gather_auxiliary(
        self, demos: Demonstrations, make_env: RewardlessFactory
    ) -> Transitions | None:
        spaces, simulated = demos.spaces_in(self.env), isinstance(self.env, Simulator)
        read = partial(self.demos.read, env=self.env, spaces=spaces)
        return self.auxiliary.gather(
            demos, spaces, read, make_env if simulated else None, self.seed
        )

    @staticmethod
    def evaluate(folder: RunFolder, seed: int, env: Environment, evaluation: Evaluation) -> Report:
        policy, control, demos = map(
            load_model, (folder.model, folder.control, folder.demonstrations)
        )
        settings = folder.read_settings()
        apprentice = load_model(folder.apprentice) if settings.get("apprentice") else None
        report = evaluation.run(policy, control, demos, env, seed, apprentice)
        # The engines have warned already.
        if not (isinstance(policy, AnyPosterior) or settings["method"].get("components", 1) > 1):
            warn_of_two_peaks(report.metrics["two_peak_evidence"])
        report.metrics |= getattr(policy, "diagnostics", {})
        return report
