import json
import subprocess
import sys

import pytest
import wandb

from tests.small import BC, QVIRL, result_of

pytestmark = pytest.mark.slow


def read_back(folder):
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [json.loads(line) for line in lines]


def of_kind(records, kind):
    return [record[kind] for record in records if kind in record]


def test_each_job_is_one_run_in_its_studys_group(qvirl_command, demos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = *QVIRL, f"demos.path={demos}", "sweep=mine", "demos.trajectories=4,99"
    assert "1 of 2 jobs failed" in qvirl_command("fit", "-m", *options)
    failed, good = sorted(tmp_path.glob("runs/mine/qvirl*"), key=lambda f: result_of(f)["status"])
    records = read_back(good)
    (run,) = of_kind(records, "run")
    assert (run["run_group"], run["job_type"], run["display_name"]) == ("mine", "qvirl", good.name)
    assert run["config"]["update"]["demos"]["trajectories"] == 4
    rows = [row["item"] for row in of_kind(records, "history")]
    history = map(json.loads, (good / "history.jsonl").read_text().splitlines())
    losses = [row["loss"] for row in history if row["phase"] == "mode"]
    assert [row["mode/loss"] for row in rows if "mode/loss" in row] == losses
    assert "figures/reward_band" in json.dumps(rows[-1])
    summary = {k: v for each in of_kind(records, "summary") for k, v in each["update"].items()}
    assert summary.items() >= result_of(good)["metrics"].items()
    (artifact,) = of_kind(records, "artifact")
    files = {entry["path"] for entry in artifact["manifest"]["contents"]}
    assert (artifact["type"], files) == ("model", {"model.json", "arrays.safetensors"})
    exits = [of_kind(read_back(each), "exit")[0].get("exit_code", 0) for each in (good, failed)]
    assert exits == [0, 1]
    assert not list(tmp_path.rglob("wandb-metadata.json"))


def broken(*_, **__):
    raise wandb.Error("no service")


@pytest.mark.parametrize("part", ["init", "Run.log", "Run.log_artifact"])
def test_a_wandb_failure_loses_nothing(qvirl_command, demos, tmp_path, monkeypatch, part):
    monkeypatch.setattr(f"wandb.{part}", broken)
    assert qvirl_command("fit", *BC, f"demos.path={demos}", f"hydra.run.dir={tmp_path}") == 0
    assert result_of(tmp_path)["status"] == "finished"
    assert (tmp_path / "run.log").read_text().count("no service") == 1


def test_a_run_that_cannot_go_online_is_kept_offline_and_saved_before_it_closes(
    qvirl_command, demos, tmp_path, monkeypatch
):
    init, finish, saved = wandb.init, wandb.Run.finish, []

    def close(run, exit_code):
        saved.append(result_of(tmp_path)["status"])
        finish(run, exit_code)
        broken()

    monkeypatch.setattr("wandb.init", lambda **k: init(**k) if k["mode"] == "offline" else broken())
    monkeypatch.setattr("wandb.Run.finish", close)
    options = *BC, f"demos.path={demos}", "wandb.mode=online", f"hydra.run.dir={tmp_path}"
    assert qvirl_command("fit", *options) == 0
    assert saved == ["finished"]
    assert len(of_kind(read_back(tmp_path), "artifact")) == 1
