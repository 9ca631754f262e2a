"""The command line loses nothing, leaks nothing, and ends a mishap with one message."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from jax._src.lru_cache import LRUCache

from experiments.cli.environment import configure_jax
from experiments.cli.overrides import for_hydra
from experiments.evaluation.report import Report
from experiments.jobs.benchmarks.clocks import peak_megabytes
from experiments.reports.results.records import load_records
from experiments.reports.results.table import Results
from experiments.runs import worker
from experiments.runs.sharing import without_home
from qvirl.storage import save_model
from qvirl.support.atomic import write_whole
from tests.experiments.fake_runs import write_run
from tests.small import result_of

JOB = "fit", "job=gridworld", "wandb.mode=disabled"
JOB_CLASS = "experiments.jobs.studies.gridworlds.GridworldJob"


@pytest.fixture
def trained(monkeypatch, tmp_path):
    """The seeds of the jobs that have been trained, each in no time."""
    seeds = []

    def train(job, run):
        seeds.append(job.seed)
        save_model(np.array(job.seed), run.folder.model)
        return {"fit_seconds": 1.0}

    monkeypatch.setattr(f"{JOB_CLASS}.train", train)
    monkeypatch.setattr(f"{JOB_CLASS}.evaluate", staticmethod(lambda _: Report({"return": 2.0})))
    monkeypatch.chdir(tmp_path)
    return seeds


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["config.yaml", "figures/plot.pdf", "result.json", "notes.txt"])
def test_a_folder_of_the_users_is_refused_and_untouched(qvirl_command, trained, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"seed": 1, "status": "mine"}')
    before = contents(tmp_path)
    assert "Choose a new or empty folder" in qvirl_command(*JOB, "hydra.run.dir=.")
    assert (contents(tmp_path), trained) == (before, [])


@pytest.mark.parametrize("damage", [b"", b'{"format_version": 2, "sta', b"[]"])
def test_a_damaged_result_counts_as_failed_and_is_redone(qvirl_command, trained, tmp_path, damage):
    assert qvirl_command("fit", "-m", *JOB[1:], "seed=0,1") == 0
    (result,) = tmp_path.glob("runs/sweep/*seed1*/result.json")
    result.write_bytes(damage)
    rows = Results.of(load_records([tmp_path])).rows
    assert (rows["finished"].tolist(), rows["series"].nunique()) == ([True, False], 1)
    assert qvirl_command("summary", tmp_path) == qvirl_command("summary", result.parent) == 0
    assert qvirl_command("fit", "-m", *JOB[1:], "seed=0,1") == 0
    assert (trained, result_of(result.parent)["status"]) == ([0, 1, 1], "finished")


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_keeps_the_earlier_file(tmp_path, monkeypatch):
    write_whole(path := tmp_path / "file", b"good")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match=r"No space left.*file'"):
        write_whole(path, b"new")
    assert contents(tmp_path) == {path: b"good"}


def test_a_full_disk_gets_no_traceback(qvirl_command, trained, monkeypatch, capsys):
    monkeypatch.setattr(f"{JOB_CLASS}.train", no_space)
    assert "No space left" in qvirl_command(*JOB, "hydra.run.dir=run")
    assert "Traceback" not in capsys.readouterr().err


@pytest.mark.parametrize("wrapped", [False, True])
def test_ctrl_c_gets_one_line(qvirl_command, trained, monkeypatch, capsys, wrapped):
    def interrupted(*_):
        try:
            raise KeyboardInterrupt
        finally:
            if wrapped:
                raise ImportError("initialization failed")

    monkeypatch.setattr(f"{JOB_CLASS}.train", interrupted)
    assert qvirl_command("fit", "-m", *JOB[1:], "seed=0,1") == 130
    assert capsys.readouterr().err == "qvirl: interrupted. Finished runs are kept.\n"
    assert [result_of(run)["error"] for run in Path("runs/sweep").glob("tab*")] == ["interrupted"]


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("demos.path=/home/ann/d.npz", "demos.path=~/d.npz"),
        ("'/Users/ann.lee/my d.npz' and /nfs/home/bo", "'~/my d.npz' and ~"),
        (r"C:\Users\Ann Lee\d.npz", r"~\d.npz"),
        ("/cluster/u/ann/d.npz", "~/d.npz"),
        ("/cluster/u/anne/d.npz runs/home/x https://a.org/home/x", None),
    ],
)
def test_home_folders_become_a_tilde(monkeypatch, text, shared):
    monkeypatch.setenv("HOME", "/cluster/u/ann")
    assert without_home({"a": [text, 1]}) == {"a": [shared or text, 1]}


def test_exports_and_reviews_hold_no_home_path(qvirl_command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "first", "second":
        write_run(tmp_path / "runs", "bc", 0, None, extra={"demos.path": f"{tmp_path}/{name}.npz"})
    for command, name in ("export", "out.jsonl"), ("review", "out.html"):
        assert qvirl_command(command, tmp_path / "runs", "--out", tmp_path / name) == 0
        text = (tmp_path / name).read_text("utf-8")
        assert "~/second.npz" in text
        assert str(tmp_path) not in text


@pytest.mark.parametrize(
    ("arguments", "nearest"),
    [
        ("fit method.gama=0.9", "method.gamma"),
        ("fit gamma=0.9", "method.gamma"),
        ("fit metod=bc", "method"),
        ("fit method=qvril", "qvirl"),
        ("fit method=bc method.steps=9", "method.cloning.steps"),
        ("fit -m method=valuewalk,bc method.nuts.chain=2", "method.nuts.chains"),
        ("expert agent=a3c agent.worker=1", "agent.workers"),
        ("fit --config-dir mine method=own method.metrc=1", "method.metric"),
    ],
)
def test_a_slip_suggests_the_nearest_setting(qvirl_command, trained, arguments, nearest):
    Path("mine/method").mkdir(parents=True)
    Path("mine/method/own.yaml").write_text("name: own\nmetric: 2")
    assert f"Did you mean {nearest}?" in qvirl_command(*arguments.split())


@pytest.mark.parametrize(
    ("slip", "message"),
    [("demos.noise=-1", "in demos: noise must be"), ("wandb.mode=x", "wandb.mode must be one of")],
)
def test_a_value_out_of_range_is_named_and_leaves_no_result(qvirl_command, trained, slip, message):
    assert message in qvirl_command("fit", "method=bc", "env=pendulum", slip)
    assert not list(Path().rglob("*.json"))


def test_nothing_is_suggested_for_what_resembles_no_setting(qvirl_command, trained):
    assert "Did you mean" not in qvirl_command("fit", "zzzz=1")


def test_a_wandb_agents_arguments_are_understood(qvirl_command, trained, monkeypatch):
    assert qvirl_command(*JOB, "--seed=3", "--env.size=4") == 0
    assert trained == [3]
    assert for_hydra(["--cfg=job", "--method.beta=None"]) == ["--cfg=job", "method.beta=null"]
    monkeypatch.setenv("WANDB_SWEEP_ID", "abc")
    assert for_hydra(["-m", "--seed=1"]) == ["-m", "wandb.mode=online", "seed=1"]
    assert for_hydra(["wandb.mode=offline"]) == ["wandb.mode=offline"]


def test_slurm_requeues_a_job_that_runs_out_of_time(qvirl_command, capsys):
    options = "launcher=slurm", "--cfg", "hydra", "-p", "hydra.launcher"
    assert qvirl_command("fit", *options) == 0
    assert "max_num_timeout: 5" in capsys.readouterr().out


def test_a_write_that_was_cut_short_does_not_disable_the_compilation_cache(tmp_path, monkeypatch):
    cache = LRUCache(str(tmp_path / "compiled"), max_size=1000)
    cache.put("whole", b"code")
    (tmp_path / "compiled/torn-cache").write_bytes(b"co")
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr("experiments.cli.environment.user_cache_path", lambda _: tmp_path)
    configure_jax()
    cache.put("next", b"more")
    assert [cache.get(key) for key in ("whole", "torn", "next")] == [b"code", None, b"more"]


def test_a_worker_sees_its_parent_die_without_getppid(monkeypatch):
    parent, ended = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE), []
    monkeypatch.setattr(worker, "os", SimpleNamespace(_exit=lambda _: ended.append(parent.wait(5))))
    monkeypatch.setattr(worker, "time", SimpleNamespace(sleep=lambda _: parent.kill()))
    with parent:
        worker._leave_with(parent.pid)
    assert ended == [parent.returncode] != [0]


def test_peak_memory_needs_no_resource_module_on_windows(monkeypatch):
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(peak_wset=3e6))
    monkeypatch.setitem(sys.modules, "resource", None)
    monkeypatch.setattr("experiments.jobs.benchmarks.clocks.sys", SimpleNamespace(platform="win32"))
    assert peak_megabytes() == 3
