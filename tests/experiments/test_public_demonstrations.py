"""Default settings on one trajectory of the CS 285 experts, with the other held out."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import hydra
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from baselines.behaviour_cloning import BehaviourCloning
from baselines.contract import Task
from experiments.runs.building import build
from experiments.runs.identity import settings_of
from experiments.tasks.simulation.rewardless import RewardlessFactory
from qvirl.support.progress import silent


def read_expert(path):
    w = dict(np.load(path))

    def act(observations):
        padded = np.pad(observations, ((0, 0), (0, len(w["obs_mean"]) - observations.shape[1])))
        x = (padded - w["obs_mean"]) / (w["obs_std"] + 1e-6)
        hidden = np.tanh(np.tanh(x @ w["W0"] + w["b0"]) @ w["W1"] + w["b1"])
        return np.clip(hidden @ w["W2"] + w["b2"], -1, 1)

    return SimpleNamespace(act=act)


def measure(folder, name, seed):
    options = [f"env={name.lower()}", f"demos.path={folder}/cs285_{name}-v4.npz", f"seed={seed}"]
    if name == "Ant":
        options.append("+env.kwargs.include_cfrc_ext_in_observation=false")
    with hydra.initialize_config_module("conf", version_base="1.3"):
        job = build(settings_of(hydra.compose("fit", [*options, "demos.trajectories=1"])))
    demos = job.demos.load(job.env, seed)
    demos = replace(demos, expert=read_expert(folder / f"cs285_{name}_policy.npz"))
    make_env = RewardlessFactory(job.env.make)
    aux, bounds = partial(job.gather_auxiliary, demos, make_env), job.env.spaces.bounds
    task = Task(demos.training, bounds, make_env, aux, seed, silent, practice=job.practice)
    posterior, clone = job.method.fit(task), BehaviourCloning().fit(task)
    return [job.evaluation.run(p, clone, demos, job.env, seed).metrics for p in (posterior, clone)]


@pytest.mark.full_size
@pytest.mark.parametrize("name", ["HalfCheetah", "Hopper", "Ant"])
def test_one_trajectory(shared, name):
    seeds = [measure(shared / "demos", name, seed) for seed in range(5)]
    ours, cloning = (pd.DataFrame(list(rows), dtype=float) for rows in zip(*seeds, strict=True))
    print(ours.T.assign(mean=ours.mean(), cloning=cloning.mean()).round(5).to_string())
    print("cloning's returns", cloning["return"].round().tolist())

    means = ours.mean()
    assert means["return"] >= 0.9 * means["demonstrator_return"]
    assert stats.ttest_rel(ours["return"], cloning["return"], alternative="less").pvalue > 0.05
    assert 0.85 <= means["predictive_coverage"] <= 0.95
    assert means["uncertainty_spearman"] >= 0.7
    assert means["best_action_coverage"] >= 0.75
