"""What each part of the reward model is worth, with the auxiliary episodes gathered only once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy import stats

from experiments.evaluation.distances import between
from experiments.evaluation.pools import shipped_pool
from experiments.evaluation.report import Report
from experiments.evaluation.rewards import judge_reward
from experiments.evaluation.statistics import Metrics, prefixed
from experiments.jobs.studies.several import fit_each, load_each
from experiments.runs.folder import RunFolder
from experiments.runs.lifecycle import Run
from experiments.tasks.data.demonstrations import DemonstrationSource
from experiments.tasks.simulation.rewardless import RewardlessFactory
from experiments.tasks.simulation.simulator import Simulator
from qvirl import (
    Cloning,
    ModelSettings,
    Posterior,
    Practice,
    SparsePrior,
    Transitions,
    fit_qvirl,
    fit_valuewalk,
)
from qvirl.fit import prepare_model
from qvirl.inference.model import Model, mixture_of
from qvirl.posterior.weights import GaussianWeights
from qvirl.storage import load_model, save_model
from qvirl.support.progress import silent

# Only rewards are judged here, and they do not depend on the clone.
BRIEF_CLONING = Cloning(steps=100, folds=2, decays=(0.1,), peer_steps=100)
ROTATION = "rotation"


@dataclass(frozen=True)
class AblationJob:
    """`comparisons` are the other values of the tempering constant that are tried."""

    name: str
    seed: int
    env: Simulator
    demos: DemonstrationSource
    apprentice: Practice
    comparisons: list[float]

    def train(self, run: Run) -> dict[str, float]:
        model, _ = prepare_model(
            self.demos.load(self.env, self.seed).training,
            env=RewardlessFactory(self.env.make),
            practice=self.apprentice,
            seed=self.seed,
            progress=run.progress,
        )
        demos, kinds = model.problem.demos, list(model.problem.kinds)
        settings = ModelSettings(cloning=BRIEF_CLONING)
        common: dict[str, Any] = {"action_bounds": self.env.spaces.bounds, "seed": self.seed}
        common |= {"model": settings, "progress": silent}
        fit = partial(fit_qvirl, demos, kinds, **common)
        rotation = _rotation(Transitions.concatenate(kinds), self.seed)
        save_model(rotation, run.folder.path / ROTATION)
        fits: dict[str, Callable[[], Any]] = {
            "qvirl": fit,
            "valuewalk": partial(fit_valuewalk, demos, kinds, **common),
            "mode_alone": lambda: _at_the_mode(fit(), model),
            "gaussian_prior": partial(fit, prior=SparsePrior(terms=None)),
            "rotated": partial(
                fit_qvirl,
                _rotated(demos, rotation),
                [_rotated(x, rotation) for x in kinds],
                **common,
            ),
        }
        for count in self.comparisons:
            fits[f"comparisons_{count:g}"] = partial(
                fit, model=replace(settings, comparisons=count)
            )
        dispensable = self.apprentice.kinds if len(self.apprentice.kinds) > 1 else ()
        for index, kind in enumerate(dispensable):
            # The draws come last, and make more than one set.
            others = kinds[:index] + ([] if kind == "draws" else kinds[index + 1 :])
            fits[f"without_{kind}"] = partial(fit_qvirl, demos, others, **common)
        return fit_each(fits, run.folder)

    @staticmethod
    def evaluate(folder: RunFolder, env: Simulator) -> Report:
        pool, rotation = shipped_pool(env), load_model(folder.path / ROTATION)
        posteriors = load_each(folder)
        steps = Transitions.concatenate(pool)[::20]
        metrics: Metrics = {}
        for name, posterior in posteriors.items():
            seen = [_rotated(x, rotation) for x in pool] if name == "rotated" else pool
            scores = judge_reward(posterior, seen, true_coordinates=env.true_coordinates).metrics
            if name == "qvirl" and (sampled := posteriors.get("valuewalk")):
                both = [
                    each.reward(steps.observations, steps.actions) for each in (posterior, sampled)
                ]
                leaders = {each.summary().index[0] for each in (posterior, sampled)}
                scores |= between("reward", *both) | {"same_leading_term": float(len(leaders) == 1)}
            metrics |= prefixed(name, scores)
        return Report(metrics)


def _at_the_mode(posterior: Posterior, model: Model) -> Posterior:
    """The most probable set of terms, at its most probable weights, with no uncertainty."""
    mixture = mixture_of(model.densities([]), np.random.default_rng(0), elbo_steps=0)
    best, size = mixture.components[mixture.shares.argmax()], len(model.rewards.inclusions)
    point = GaussianWeights(best.whole(0 * best.mean, size), np.zeros((size, 0)))
    return replace(
        posterior, rewards=replace(posterior.rewards, basis=model.rewards, weights=point)
    )


def _rotation(steps: Transitions, seed: int) -> Float[np.ndarray, "obs obs"]:
    """A random rotation of the standardised observations."""
    sd = steps.observations.std(0, dtype=float)
    return stats.ortho_group.rvs(len(sd), random_state=seed) / np.where(sd > 0, sd, np.inf)[:, None]


def _rotated(steps: Transitions, rotation: Float[np.ndarray, "obs obs"]) -> Transitions:
    return steps.replace(
        observations=steps.observations @ rotation,
        next_observations=steps.next_observations @ rotation,
        observation_names=None,
    )
