"""Every engine on one model of one world, against the truth and against ValueWalk."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from experiments.evaluation.distances import between, distances
from experiments.evaluation.report import Report
from experiments.evaluation.statistics import Metrics, prefixed
from experiments.jobs.studies.several import fit_each, load_each
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.tasks.worlds.kinds import WorldKind
from experiments.tasks.worlds.scoring import calibration_curves, score
from qvirl import Elbo, ModelSettings, Nuts
from qvirl.fit import prepare_model
from qvirl.inference.assemble import assemble_posterior
from qvirl.inference.elbo import fit_gaussians
from qvirl.inference.valuewalk import sample_chains


@dataclass(frozen=True)
class WorldJob:
    """Each posterior is what `fit_qvirl` or `fit_valuewalk` gives, but the model is built once."""

    name: str
    seed: int
    env: WorldKind
    features: str
    model: ModelSettings
    gaussians: Mapping[str, Elbo]
    nuts: Nuts

    def train(self, run: Run) -> dict[str, float]:
        """An engine's time leaves out the shared model's."""
        start = time.process_time()
        fits = self._fits(run)
        return {"model/cpu_seconds": time.process_time() - start} | fit_each(fits, run.folder)

    @staticmethod
    def evaluate(folder: RunFolder, seed: int, env: WorldKind) -> Report:
        world = env.generate(seed)
        posteriors = load_each(folder)
        sampled = posteriors.get("valuewalk")
        metrics: Metrics = {}
        curves = []
        for name, posterior in posteriors.items():
            scores = score(world, posterior) | getattr(posterior, "diagnostics", {})
            if sampled is not None:
                scores |= distances(posterior, sampled, world.test_steps)
            metrics |= prefixed(name, scores)
            curves.append(calibration_curves(world, posterior).assign(method=name))
        if sampled is not None:
            reward = sampled.reward(world.test_steps.observations, world.test_steps.actions)
            metrics |= prefixed("prior", between("reward", world.prior_reward(), reward))
        return Report(metrics, {"calibration": pd.concat(curves)} if curves else {})

    def _fits(self, run: Run) -> dict[str, Callable[[], Any]]:
        world = self.env.generate(self.seed)
        model, _ = prepare_model(
            world.demos,
            world.aux,
            **world.known,
            seed=self.seed,
            features=self.features,
            model=self.model,
            progress=run.progress,
        )

        def on_model(engine: Callable[..., Any], *arguments: Any) -> Any:
            return assemble_posterior(model, engine(model, *arguments))

        fits: dict[str, Callable[[], Any]] = {
            name: partial(on_model, fit_gaussians, elbo) for name, elbo in self.gaussians.items()
        }
        fits["valuewalk"] = partial(on_model, sample_chains, self.nuts, None)
        return fits
