"""Sweeps as users run them: by the installed command, in processes of their own."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from experiments.cli.launch import parallel_jobs
from experiments.runs.cache import SharedCache
from qvirl.storage import load_model
from tests.small import BC, QVIRL, result_of

PROGRAM = Path(sys.executable).with_name("qvirl")
QUICK = "demos.trajectories=2", "wandb.mode=disabled"
# A method whose process dies on seed 0, and which raises on seed 1.
FRAGILE = """
import os, signal
from baselines.behaviour_cloning import BehaviourCloning

class Fragile(BehaviourCloning):
    def fit(self, task):
        if task.seed == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        assert task.seed != 1, "bad luck"
        return super().fit(task)
"""


def sweep(folder, *options, prefix=(), **keywords):
    command = [*prefix, PROGRAM, "fit", "-m", *QUICK, *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **keywords)


def metrics_under(folder):
    results = [result_of(path.parent) for path in folder.glob("*/result.json")]
    return {run["seed"]: run["metrics"] | {"fit_seconds": None} for run in results}


@pytest.mark.slow
def test_every_launcher_and_any_number_of_cores_give_the_same_metrics(tmp_path):
    one_core = []
    if shutil.which("taskset"):
        one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    found = []
    for name, launcher, limit in [
        ("a", "launcher=sequential", one_core),
        ("b", "launcher=joblib", []),
        ("c", "hydra/launcher=submitit_local", []),
    ]:
        done = sweep(tmp_path, *QVIRL, "seed=0,1", launcher, f"sweep={name}", prefix=limit)
        assert done.returncode == 0, done.stderr
        found.append(metrics_under(tmp_path / "runs" / name))
    assert found[0][0] != found[0][1]
    assert found == [found[0]] * 3


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["sequential", "joblib"])
def test_a_job_that_dies_or_raises_loses_no_other(tmp_path, launcher):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    options = *BC, "method._target_=fragile.Fragile", "seed=0,1,2", f"launcher={launcher}"
    done = sweep(tmp_path, *options, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    ending = done.stderr.rpartition("qvirl: ")[2]
    assert done.returncode == 1
    for words in "2 of 3 jobs failed", "crashed or was killed", "bad luck":
        assert words in ending
    results = [result_of(folder) for folder in sorted(tmp_path.glob("runs/sweep/bc*"))]
    assert [run["status"] for run in results] == ["failed", "failed", "finished"]


@pytest.mark.slow
def test_a_killed_sweep_keeps_what_finished_and_completes_the_rest(tmp_path):
    options, runs = (*BC, "seed=range(4)", "wandb.mode=offline"), tmp_path / "runs/sweep"
    process = psutil.Popen([PROGRAM, "fit", "-m", *QUICK, *options], cwd=tmp_path)
    while not list(runs.glob("*seed1*/model")):
        assert process.poll() is None
        time.sleep(0.005)
    family = process.children(recursive=True)
    process.send_signal(signal.SIGKILL)
    process.wait()
    kept = {path: path.read_bytes() for path in runs.glob("*/result.json")}
    assert 0 < len(kept) < 4

    assert sweep(tmp_path, *options).returncode == 0
    assert {path: path.read_bytes() for path in kept} == kept
    folders = sorted(runs.glob("bc*"))
    assert [result_of(folder)["status"] for folder in folders] == ["finished"] * 4
    for folder in folders:
        assert load_model(folder / "model").act(np.zeros(3)).shape == (1,)
        assert len(list(folder.glob("wandb/offline-run-*"))) == 1
    assert not [*runs.rglob("*.partial"), *runs.rglob("started.json")]
    assert all(not each.is_running() or each.status() == "zombie" for each in family)


@pytest.mark.slow
def test_a3c_starts_its_workers_inside_a_sweep(tmp_path):
    options = "agent=a3c", "env=cartpole", "agent.steps=200", "evaluation_episodes=1"
    command = [PROGRAM, "expert", "-m", *options, "wandb.mode=disabled"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_study_of_ones_own_shares_demonstrations(qvirl_command, tmp_path, monkeypatch):
    (tmp_path / "mine/study").mkdir(parents=True)
    (tmp_path / "mine/study/rates.yaml").write_text(
        "# @package _global_\nsweep: rates\nhydra:\n  sweeper:\n    params:\n"
        "      method.cloning.learning_rate: 0.01,0.02\n      demos.noise: 0.1,0.2\n"
    )
    monkeypatch.chdir(tmp_path)
    assert qvirl_command("fit", "-m", "--config-dir", "mine", "+study=rates", *BC, *QUICK) == 0
    folders = list(tmp_path.glob("runs/rates/bc*"))
    hashes = {result_of(folder)["provenance"]["demonstrations_hash"] for folder in folders}
    taken = sum("Took the demonstrations" in (each / "run.log").read_text() for each in folders)
    assert (len(folders), len(hashes), taken) == (4, 2, 2)
    assert sum("Took the pool" in (each / "run.log").read_text() for each in folders) == 3


def test_the_cache_computes_once_for_concurrent_jobs_and_mends_a_damaged_entry(tmp_path):
    calls, together = [], threading.Barrier(4)

    def compute():
        calls.append(time.sleep(0.05))
        return np.arange(1000)

    def fetch(seed):
        return SharedCache(tmp_path, {"seed": seed}).fetch("numbers", ["seed"], compute).sum()

    with ThreadPoolExecutor(4) as pool:
        sums = set(pool.map(lambda _: (together.wait(), fetch(0))[1], range(4)))
    assert (sums, len(calls)) == ({499_500}, 1)
    (arrays,) = tmp_path.glob("*/arrays.safetensors")
    arrays.write_bytes(arrays.read_bytes()[:50])
    assert (fetch(0), fetch(1), len(calls)) == (499_500, 499_500, 3)


@pytest.mark.parametrize(("cores", "gigabytes", "jobs"), [(4, 64, 4), (16, 7, 3), (8, 1, 1)])
def test_parallel_jobs_fit_the_cores_and_the_memory(monkeypatch, cores, gigabytes, jobs):
    memory = psutil.virtual_memory()._replace(available=gigabytes * 10**9)
    monkeypatch.setattr("joblib.cpu_count", lambda only_physical_cores: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: memory)
    assert parallel_jobs() == jobs


@pytest.mark.slow
def test_ctrl_c_ends_a_parallel_sweep_with_one_line(tmp_path):
    command = [PROGRAM, "fit", "-m", *QUICK, *BC, "launcher=joblib", "hydra.launcher.n_jobs=2"]
    # Tests that run in the background ignore Ctrl-C, and a child would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, process_group=0
    )
    signal.signal(signal.SIGINT, before)
    while not list(tmp_path.glob("runs/sweep/*/config.yaml")):
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    lines = [line for line in process.communicate()[1].splitlines() if " INFO " not in line]
    assert (process.returncode, lines) == (130, ["qvirl: interrupted. Finished runs are kept."])
