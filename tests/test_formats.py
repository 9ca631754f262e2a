"""Run folders saved in every released format still open, and give what they gave then."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import qvirl
from baselines.contract import learned_reward
from experiments.reports.figures.catalogue import all_charts
from experiments.reports.results.records import load_records
from experiments.reports.results.table import Results
from experiments.runs.building import build
from experiments.runs.folder import RunFolder
from experiments.runs.saved import build_saved, evaluate_saved
from qvirl.practice.snapshots import Snapshots
from qvirl.practice.training import Training
from qvirl.storage import load_model

FORMATS = Path(__file__).parent / "formats"
VERSIONS = sorted(FORMATS.glob("version_*"))
ADDED_LATER = {"occupancy_distance", "two_peak_evidence", "reward_epic", "clone_epic"}
# These were taken on the expert's noisy episodes alone, and the pool's metrics replace them.
RETIRED = r"\w+_(spearman_(transitions|segments)|unshaped_distance|length_spearman)|reward_coverage"
COSTS = r".+_seconds|simulator_steps"
# Each model's reward at its first three training steps, from a version that wrote its format.
REWARDS = json.loads((FORMATS / "rewards.json").read_text())
WITH_REWARDS = [path for path in VERSIONS if (path / "reward.json").exists()]


@pytest.mark.slow
@pytest.mark.parametrize("path", VERSIONS, ids=lambda path: path.name)
def test_a_saved_run_gives_its_recorded_metrics(path):
    folder = RunFolder(path)
    metrics, recorded = evaluate_saved(folder).metrics, folder.read_result()["metrics"]
    added = {name for name in set(metrics) - set(recorded) if not name.startswith("pool_")}
    assert added <= {*ADDED_LATER, "leading_term_true", "practice_kept"}
    lost = [name for name in recorded if name not in metrics and recorded[name] is not None]
    assert all(re.fullmatch(f"{COSTS}|{RETIRED}", name) for name in lost), lost
    for name in set(metrics) & set(recorded):
        expected = recorded[name]
        assert metrics[name] == (
            None if expected is None else pytest.approx(expected, rel=0.01, abs=0.01)
        )


@pytest.mark.parametrize("version", REWARDS)
def test_a_saved_model_gives_the_rewards_that_it_gave(version):
    policy, demos = (load_model(FORMATS / version / part) for part in ("model", "demonstrations"))
    reward = learned_reward(policy, demos.training[:3])
    for moment, expected in REWARDS[version].items():
        assert getattr(reward, moment) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("path", WITH_REWARDS, ids=lambda path: path.name)
def test_saved_transitions_and_rewards_are_unchanged(path):
    steps = qvirl.load_transitions(path / "held_out.npz")
    assert (steps.inputs == load_model(path / "demonstrations").held_out.inputs).all()
    reward = qvirl.load(path / "model").reward(steps.observations[:3], steps.actions[:3])
    expected = json.loads((path / "reward.json").read_text())
    assert [*reward.mean, *reward.sd] == pytest.approx(expected, abs=1e-5)


def test_a_saved_training_snapshot_resumes():
    folder = RunFolder(FORMATS / "version_3_naf")
    settings = folder.read_settings()
    env, saved = build_saved(settings["env"]), settings["agent"]
    learner = saved["learner"] | {"_target_": "qvirl.practice.naf.NAF"}
    agent = build(
        saved | {"_target_": "qvirl.practice.off_policy.OffPolicyAgent", "learner": learner}
    )
    (origin,) = folder.checkpoint.glob("training-*")
    training = Training(env.make, settings["seed"], snapshots=Snapshots(origin))
    resumed, states = agent.train(training).actor, np.eye(3)
    np.testing.assert_allclose(resumed.act(states), load_model(folder.model).act(states), atol=1e-5)


def test_saved_runs_and_exports_can_be_reported_on():
    folders, exports = (load_records([path]) for path in (FORMATS, FORMATS / "export_1.jsonl"))
    assert len(folders) == len(VERSIONS)
    # That export is from before runs had a return by steps.
    exported = {"steps": {}, "folder": None} | exports[0]
    assert exported in [record | {"folder": None} for record in folders]
    assert {chart.name for chart in all_charts(Results.of(folders))} >= {"return", "likelihood"}
