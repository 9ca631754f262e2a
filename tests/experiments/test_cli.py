import inspect
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import hydra
import numpy as np
import pandas as pd
import pytest
from omegaconf import DictConfig

import qvirl
from baselines.behaviour_cloning import BehaviourCloning
from baselines.published.method import PublishedQVIRL
from experiments.reports.results.records import load_records
from experiments.runs.building import build
from experiments.runs.identity import fingerprint
from experiments.runs.lifecycle import Run
from qvirl.fit import prepare_model
from tests.small import BC, QVIRL, TASK, result_of

# About the least budget with which the apprentice practises, and a draw's policy is trained.
# By this reward the demonstrator beats random actions, so that returns can be normalised.
PRACTISING = *QVIRL, "auxiliary.transitions=2400", "+env.reward=[{of:actions,weight:1,power:2}]"


@pytest.fixture(scope="module")
def run(qvirl_command, demos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert qvirl_command("fit", *PRACTISING, f"demos.path={demos}", f"hydra.run.dir={folder}") == 0
    return folder


def test_a_fit_leaves_a_whole_run_folder(run, demos):
    result = result_of(run)
    assert [result[key] for key in ("status", "method", "env", "seed")] == [
        *("finished", "qvirl", "Pendulum-v1", 0)
    ]
    metrics = result["metrics"]
    assert metrics["action_mse"] < 0.5
    assert metrics["simulator_steps"] == 2400
    assert metrics["best_action_coverage"] is None
    assert set(result["not_computed"]) == {name for name in metrics if metrics[name] is None}
    assert "expert's policy is not known: best_action_coverage" in (run / "run.log").read_text()
    assert len(result["provenance"]["demonstrations_hash"]) == 64
    assert {path.name for path in (run / "figures").iterdir()} == {
        name + ending
        for name in ("reward_band", "uncertainty", "terms", "reward_curves", "reward_map")
        for ending in (".csv", ".pdf", ".png", "_figure.tex")
    } | {"calibration.csv", "steps.csv"}
    history = [json.loads(line) for line in (run / "history.jsonl").read_text().splitlines()]
    phases = list(dict.fromkeys(row["phase"] for row in history))
    assert phases == ["cloning", "practice", "prior", "bellman", "elbo"]
    beyond = (np.abs(np.load(demos)["actions"]) > 2).sum()
    assert f"Clipped {beyond} of 200 action entries" in (run / "run.log").read_text()
    assert qvirl.load(run / "model").beta == metrics["beta"]


def test_evaluate_reproduces_a_moved_run_without_refitting(
    qvirl_command, run, tmp_path, monkeypatch
):
    moved = shutil.copytree(run, tmp_path / "moved", ignore=shutil.ignore_patterns("wandb"))
    monkeypatch.delattr("qvirl.support.optimise._descend")
    assert qvirl_command("evaluate", moved) == 0
    recomputed = json.loads((moved / "reevaluation" / "metrics.json").read_text())["metrics"]
    recorded = result_of(run)["metrics"]
    assert recomputed == {name: recorded[name] for name in recomputed}
    assert set(recorded) - set(recomputed) == {"fit_seconds", "simulator_steps"}


def test_the_return_by_steps_ends_at_the_result_and_is_reproduced(qvirl_command, run, tmp_path):
    metrics, table = result_of(run)["metrics"], pd.read_csv(run / "figures/steps.csv")
    assert len(table) > 2
    assert (np.diff(table["steps"], prepend=0) > 0).all()
    assert table["value"].nunique() == len(table)
    assert table["steps"].iloc[-1] == metrics["simulator_steps"]
    assert table["value"].iloc[-1] == pytest.approx(metrics["normalized_return"], rel=1e-5)

    moved = shutil.copytree(run, tmp_path / "moved", ignore=shutil.ignore_patterns("wandb"))
    assert qvirl_command("evaluate", moved) == 0
    assert pd.read_csv(moved / "reevaluation/figures/steps.csv").equals(table)

    assert qvirl_command("export", run, "--out", tmp_path / "run.jsonl") == 0
    (record,) = load_records([tmp_path / "run.jsonl"])
    line = dict(zip(table["steps"].astype(str), table["value"], strict=True))
    assert record["steps"] == {"normalized_return": pytest.approx(line, abs=1e-4)}


@pytest.mark.slow
def test_a_resumed_fit_ends_as_an_unbroken_one_and_gives_no_costs(
    qvirl_command, run, demos, tmp_path, monkeypatch
):
    def interrupt(self, phase, step, total, metrics):
        if phase == "practice" and step > 1200:
            raise KeyboardInterrupt

    command = "fit", *PRACTISING, f"demos.path={demos}", f"hydra.run.dir={tmp_path}/run"
    with monkeypatch.context() as patch:
        patch.setattr(Run, "progress", interrupt)
        assert qvirl_command(*command) == 130
    assert qvirl_command(*command) == 0
    result, costs = result_of(tmp_path / "run"), ("fit_seconds", "simulator_steps")
    assert result["metrics"] == result_of(run)["metrics"] | dict.fromkeys(costs)
    assert all("was resumed" in result["not_computed"][name] for name in costs)
    assert not (tmp_path / "run/figures/steps.csv").exists()
    assert qvirl_command("summary", tmp_path) == 0


@pytest.mark.slow
@pytest.mark.parametrize("option", ["auxiliary=none", "auxiliary.path={demos}"])
def test_other_auxiliary_sources_use_no_simulator(qvirl_command, demos, tmp_path, option):
    options = [
        *QVIRL[:-1],
        option.format(demos=demos),
        f"demos.path={demos}",
        "method.elbo.steps=0",
    ]
    assert qvirl_command("fit", *options, f"hydra.run.dir={tmp_path}") == 0
    assert result_of(tmp_path)["metrics"]["simulator_steps"] == 0
    assert ("this fit is offline" in (tmp_path / "run.log").read_text()) == ("none" in option)


@pytest.mark.slow
def test_a_sweep_does_only_what_is_missing_or_changed(
    qvirl_command, demos, tmp_path, monkeypatch, capsys
):
    data = shutil.copy(demos, tmp_path / "demos.npz")
    real_fit, fitted, broken = BehaviourCloning.fit, [], {1}

    def fit(method, task):
        fitted.append(task.seed)
        if task.seed in broken:
            raise RuntimeError("out of memory")
        return real_fit(method, task)

    def sweep(*options):
        fitted.clear()
        common = *BC, f"demos.path={data}", f"hydra.sweep.dir={tmp_path}/runs"
        return qvirl_command("fit", "-m", *common, *options), list(fitted)

    monkeypatch.setattr(BehaviourCloning, "fit", fit)
    status, seeds = sweep("seed=0,1,2")
    assert "1 of 3 jobs failed" in status
    assert "seed1" in status
    assert seeds == [0, 1, 2]
    assert qvirl_command("summary", tmp_path) == 0
    assert "2 of 3 runs finished" in capsys.readouterr().out
    assert len(list(tmp_path.glob("runs/*/wandb/offline-run-*"))) == 3

    broken.clear()
    assert sweep("seed=2,1,0") == (0, [1])
    assert sweep("seed=0", "wandb.mode=disabled") == (0, [])
    assert sweep("seed=0", "evaluation.episodes=3") == (0, [0])
    qvirl.save_transitions(qvirl.load_transitions(data).replace(rewards=None), data)
    assert sweep("seed=0") == (0, [0])
    monkeypatch.setattr("experiments.runs.identity.code_hash", lambda: "edited")
    assert sweep("seed=0") == (0, [0])
    assert qvirl_command("summary", tmp_path, "--every-seed", "--all-versions") == 0
    assert capsys.readouterr().out.count("seeds finished") == 4


def test_a_killed_run_is_counted(qvirl_command, demos, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(BehaviourCloning, "fit", lambda method, task: sys.exit(137))
    assert qvirl_command("fit", *BC, f"demos.path={demos}", f"hydra.run.dir={tmp_path}") == 137
    assert qvirl_command("summary", tmp_path) == 0
    assert "0 of 1 seeds finished" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "file"),
    [
        ({"env": {"kwargs": {"xml_file": "robot.xml"}}}, "robot.xml"),
        ({"env": {"id": "my_task:Task-v0"}}, "my_task.py"),
        ({"prior": {"_target_": "my_prior.Kernel"}}, "my_prior.py"),
        ({"reward": "."}, "model/arrays.safetensors"),
        ({"demos": {"expert": "."}}, "model/arrays.safetensors"),
    ],
)
def test_editing_anything_that_a_setting_names_makes_a_new_run(
    tmp_path, monkeypatch, settings, file
):
    (tmp_path / "model").mkdir()
    (tmp_path / file).write_text("before")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    before = fingerprint(DictConfig(settings))
    assert fingerprint(DictConfig(settings)) == before
    (tmp_path / file).write_text("after")
    assert fingerprint(DictConfig(settings)) != before


def test_a_finished_run_is_never_overwritten(qvirl_command, run, demos):
    before = [(run / name).read_bytes() for name in ("result.json", "config.yaml")]
    status = qvirl_command("fit", *BC, f"demos.path={demos}", f"hydra.run.dir={run}")
    assert "holds a finished run with other settings" in status
    assert [(run / name).read_bytes() for name in ("result.json", "config.yaml")] == before


@pytest.mark.slow
def test_a_trained_expert_gives_demonstrations(qvirl_command, tmp_path):
    agent = "agent.steps=200", "agent.random_steps=100", "agent.learner.critic_width=8"
    options = *TASK, *agent, "evaluation_episodes=2", f"hydra.run.dir={tmp_path}/expert"
    assert qvirl_command("expert", *options) == 0
    assert result_of(tmp_path / "expert")["method"] == "sac"
    options = (
        f"demos.expert={tmp_path}/expert",
        "demos.trajectories=4",
        f"hydra.run.dir={tmp_path}/fit",
    )
    assert qvirl_command("fit", *QVIRL, *options) == 0
    assert result_of(tmp_path / "fit")["metrics"]["best_action_coverage"] > 0.5


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("demos.path={folder}/nan.npz", "row 0 has a NaN or an infinity"),
        ("demos.path={folder}/uneven.npz", "actions has 3 rows, but terminals has 200"),
        ("demos.path={folder}/empty.npz", "the file is empty"),
        ("demos.path={folder}/absent.npz", "No such file"),
        ("auxiliary.path={folder}/empty.npz", "the file is empty"),
        ("env.id=HalfCheetah-v5", "observation size 3 and action size 1 in"),
        ("env.id=CartPole-v1", "do not match observation size 4"),
        ("env.id=Nowhere-v0", "cannot make the environment Nowhere-v0"),
        ("+env.kwargs.colour=red", "colour"),
        ("demos.path=null env.id=MountainCarContinuous-v0", "no expert is shipped for MountainCar"),
        ("demos.path=null demos.expert_version=7", "has no version 7, only 1"),
        ("method.gama=0.9", "gama"),
        ("+demos.nois=0.9", "nois"),
        ("+sead=1", "sead"),
        ("method=magic", "magic"),
        ("method.elbo.state_value=clark", "state_value must be one of max_mean, moments"),
        ("method.gamma=.nan", "gamma must be"),
        ("wandb.mode=sideways", "wandb.mode must be one of"),
        ("method.model.cloning.learning_rate=1e30", "cloning diverged at step"),
    ],
)
def test_bad_input_gets_one_clear_message(qvirl_command, demos, tmp_path, capsys, option, message):
    arrays = dict(np.load(demos))
    np.savez(tmp_path / "nan.npz", **arrays | {"observations": np.nan * arrays["observations"]})
    np.savez(tmp_path / "uneven.npz", **arrays | {"actions": arrays["actions"][:3]})
    (tmp_path / "empty.npz").touch()
    options = (
        f"demos.path={demos}",
        *(part.format(folder=tmp_path) for part in option.split()),
        f"hydra.run.dir={tmp_path}/run",
    )
    status = qvirl_command("fit", *QVIRL, *options)
    output = capsys.readouterr().err + status
    assert message in output
    assert "Traceback" not in output
    assert all(
        result_of(path.parent)["status"] == "failed" for path in tmp_path.rglob("result.json")
    )


def test_the_installed_command_exits_with_an_error(tmp_path):
    command = [Path(sys.executable).with_name("qvirl"), "evaluate", tmp_path]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 1
    assert "is not a run folder" in process.stderr


def test_the_config_repeats_the_librarys_defaults_exactly():
    with hydra.initialize_config_module("conf", version_base="1.3"):
        config, cloning, valuewalk, published = (
            hydra.compose("fit", [f"method={name}"])
            for name in ("qvirl", "bc", "valuewalk", "qvirl_published")
        )
    shared = inspect.signature(prepare_model).parameters
    for engine, fit, own in (
        (config, qvirl.fit_qvirl, "elbo"),
        (valuewalk, qvirl.fit_valuewalk, "nuts"),
    ):
        method, parameters = build(engine.method), {**shared, **inspect.signature(fit).parameters}
        for name in "beta", "gamma", "form", "components", "model", own:
            assert getattr(method, name) == parameters[name].default
        assert (method.features, method.prior) == (qvirl.Features(), qvirl.SparsePrior())
    assert replace(build(published.method), prior=PublishedQVIRL.prior) == PublishedQVIRL()
    assert build(cloning.method) == BehaviourCloning()
