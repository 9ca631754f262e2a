"""A saved run is data, and reads the same whichever version saved it."""

import json
import pkgutil
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

import conf
from experiments.cli.launch import compose_config
from experiments.reports.results.records import load_records
from experiments.reports.results.table import Results
from experiments.reports.review.film import stage_of
from experiments.runs import migrations, saved
from experiments.runs.folder import RunFolder
from qvirl import InputError
from tests.experiments.fake_runs import write_run

FORMATS = Path(__file__).parents[1] / "formats"
OWN_TASK = """
import gymnasium as gym
from os import mkdir
gym.register("Own-v0", "gymnasium.envs.classic_control:PendulumEnv")
"""


def edit(run, changes):
    config = yaml.safe_load((run / "config.yaml").read_text())
    for dotted, value in changes.items():
        *parents, last = dotted.split(".")
        node = config
        for parent in parents:
            node = node[parent]
        node[last] = value
    (run / "config.yaml").write_text(yaml.safe_dump(config))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A real run of an agent, beside a module that it could name."""
    (tmp_path / "own_task.py").write_text(OWN_TASK)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield shutil.copytree(FORMATS / "version_3_naf", tmp_path / "run")
    sys.modules.pop("own_task", None)


@pytest.mark.parametrize(
    "changes",
    [
        {"_target_": "own_task.Job"},
        {"env._target_": "own_task.Task"},
        {"env.id": "own_task:Own-v0"},
        {"env": {"_target_": "os.mkdir", "path": "made"}},
        {"seed": {"_target_": "os.mkdir", "path": "made"}},
    ],
)
def test_evaluation_refuses_code_that_only_the_run_names(qvirl_command, run, changes):
    edit(run, changes)
    assert "add --import" in qvirl_command("evaluate", run)
    assert "own_task" not in sys.modules
    assert not Path("made").exists()


def test_a_film_refuses_it_too(run):
    edit(run, {"env.id": "own_task:Own-v0"})
    with pytest.raises(InputError, match="add --import own_task"):
        stage_of(RunFolder(run))


def test_the_user_can_name_a_module_and_the_method_is_never_built(qvirl_command, run):
    edit(run, {"env.id": "own_task:Own-v0", "agent": {"_target_": "os.mkdir", "path": "made"}})
    assert qvirl_command("evaluate", run, "--import", "own_task") == 0
    again = json.loads((run / "reevaluation/metrics.json").read_text())["metrics"]["return"]
    assert again == pytest.approx(RunFolder(run).read_result()["metrics"]["return"], rel=0.01)
    edit(run, {"env": {"_target_": "own_task.mkdir", "path": "made"}})
    assert "not a class that" in qvirl_command("evaluate", run, "--import", "own_task")
    assert not Path("made").exists()
    edit(run, {"env": {"_target_": "logging.FileHandler", "filename": "made"}})
    assert "not a class that" in qvirl_command("evaluate", run, "--import", "logging")
    assert not Path("made").exists()
    assert "PYTHONPATH" in qvirl_command("evaluate", run, "--import", "absent")


def test_interpolations_stay_text(qvirl_command, run, monkeypatch):
    monkeypatch.setenv("SECRET", "0.123")
    edit(run, {"method": {"gamma": "${oc.env:SECRET}"}})
    assert qvirl_command("export", run, "--out", "out.jsonl") == 0
    assert load_records([Path("out.jsonl")])[0]["settings"]["method.gamma"] == "${oc.env:SECRET}"
    assert compose_config("expert", [f"reward={run}"]).gamma == 0.99


def test_every_class_in_the_configs_has_a_name_of_its_own_and_every_job_can_be_evaluated():
    text = "".join(path.read_text() for path in Path(conf.__file__).parent.rglob("*.yaml"))
    targets = set(re.findall(r"_target_[:=] ?([\w.]+)", text))
    assert len({migrations.stable_name(target) for target in targets}) == len(targets)
    assert {target for target in targets if target.endswith("Job")} == set(saved.JOBS)
    for path in *saved.JOBS, *saved.PARTS_OF_AN_EVALUATION:
        assert isinstance(pkgutil.resolve_name(path), type)


def as_format_1(folder, changes):
    edit(folder.path, changes)
    folder.config.write_text(re.sub(r"format_version: \d+\n", "", folder.config.read_text()))


def series_under(folder):
    return Results.of(load_records([folder])).rows["series"].tolist()


def test_a_moved_class_stays_one_series(tmp_path):
    new = write_run(tmp_path, "bc", 0, 1.0, extra={"method._target_": "baselines.new.Cloner"})
    as_format_1(write_run(tmp_path, "bc", 1, 1.0), {"method._target_": "experiments.old.Cloner"})
    assert "baselines" not in new.config.read_text()
    first, second = series_under(tmp_path)
    assert first == second


def test_the_earlier_reward_model_is_never_pooled_with_todays(tmp_path):
    method = {"method._target_": "experiments.qvirl_method.QVIRL", "method.components": 1}
    write_run(tmp_path, "qvirl", 0, 1.0, extra=method)
    as_format_1(write_run(tmp_path, "qvirl", 1, 1.0, size=2), method)
    assert len(set(series_under(tmp_path))) == 2


@pytest.mark.parametrize(("slack", "kept"), [(0.5, {}), (2.0, {"slack": 2.0})])
def test_the_tables_apply_alike_to_folders_and_exports(monkeypatch, slack, kept):
    monkeypatch.setitem(migrations.RENAMED_CLASSES[2], "Old", "New")
    monkeypatch.setitem(migrations.RENAMED_SETTINGS, "New", {"pace": "rate"})
    monkeypatch.setitem(migrations.REMOVED_SETTINGS, "New", {"slack": 0.5})
    monkeypatch.setitem(migrations.ADDED_SETTINGS, "New", {"rate": 9, "width": 4})
    old = {"method": {"_target_": "qvirl.somewhere.Old", "pace": 0.1, "slack": slack}}
    new = {"method": {"_target_": "New", "rate": 0.1, "width": 4} | kept}
    assert migrations.migrate(old, 1) == migrations.migrate(new, 2) == new
    assert migrations.migrate_flat(migrations.flatten(old), 1) == migrations.flatten(new)


def test_an_export_that_was_cut_short_is_refused(qvirl_command, tmp_path):
    for seed in range(3):
        write_run(tmp_path / "runs", "bc", seed, 1.0)
    out = tmp_path / "runs.jsonl"
    assert qvirl_command("export", tmp_path / "runs", "--out", out) == 0
    out.write_text("".join(out.read_text().splitlines(keepends=True)[:-1]))
    assert "holds 2 of its 3 runs" in qvirl_command("summary", out)
