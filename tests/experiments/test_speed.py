"""What makes the commands quick, checked without a clock."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from experiments.cli.environment import configure_jax
from experiments.jobs.benchmarks import peer
from experiments.jobs.benchmarks.fits import fit_job
from qvirl import QvirlError

SMALL = [
    *("auxiliary.transitions=200", "method.features.hidden=[8]", "method.features.landmarks=4"),
    *("method.model.steps=4", "method.model.cloning.steps=100", "method.beta=30"),
]


def in_a_new_process(*arguments, then="", **variables):
    code = f"from experiments.cli.main import main\ntry: main()\nfinally: {then or 'pass'}"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--help", 0),
        ("fit --help", 0),
        ("fit method=nope", 1),
        ("expert agent.stepz=1", 1),
    ],
)
def test_help_and_config_errors_load_no_numerical_library(arguments, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loaded = "import sys; print({'jax', 'numpy', 'wandb'} & set(sys.modules))"
    done = in_a_new_process(*arguments.split(), then=loaded)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, "set()")


@pytest.mark.slow
def test_a_second_job_reuses_compiled_code_and_a_damaged_cache_changes_nothing(tmp_path):
    cache = tmp_path / "cache"

    def fit(name):
        done = in_a_new_process(
            *("fit", "method=bc", "env=pendulum", "wandb.mode=disabled", "demos.trajectories=1"),
            *("method.cloning.steps=100", "control.cloning.steps=100", "evaluation.episodes=2"),
            f"hydra.run.dir={tmp_path / name}",
            JAX_COMPILATION_CACHE_DIR=str(cache),
            JAX_LOG_COMPILES="1",
        )
        assert done.returncode == 0, done.stderr
        metrics = json.loads((tmp_path / name / "result.json").read_text())["metrics"]
        return metrics | {"fit_seconds": None}, "cache hit for 'jit__descend'" in done.stderr

    metrics, reused = fit("first")
    assert not reused
    assert fit("second") == (metrics, True)
    for entry in cache.glob("*-cache"):
        entry.write_bytes(entry.read_bytes()[:100])
    assert fit("third") == (metrics, False)


def test_a_cache_of_the_users_own_gets_no_limit(monkeypatch):
    monkeypatch.setattr(os, "environ", {"JAX_COMPILATION_CACHE_DIR": "mine"})
    configure_jax()
    assert {k: v for k, v in os.environ.items() if "CACHE" in k} == {
        "JAX_COMPILATION_CACHE_DIR": "mine"
    }


def test_with_no_home_folder_there_is_no_cache(monkeypatch):
    def homeless(name):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr("experiments.cli.environment.user_cache_path", homeless)
    configure_jax()
    assert not [name for name in os.environ if "CACHE" in name]


@pytest.mark.slow
def test_the_engines_benchmark_accounts_for_all_of_the_time(qvirl_command, capsys):
    options = "--tasks", "pendulum", "--sizes", 250, "--set", *SMALL, "method.nuts.ess=20"
    assert qvirl_command("benchmark", "valuewalk", *options) == 0
    lines = [line.rsplit(maxsplit=1) for line in capsys.readouterr().out.splitlines()[3:]]
    rows = {name: float(value) for name, value in lines}
    phases = {name.strip(): value for name, value in rows.items() if name.startswith(" ")}
    assert list(phases) == ["prior", "bellman", "nuts", "read-out"]
    assert sum(phases.values()) == pytest.approx(rows["warm, CPU s"], rel=0.02)
    assert rows["data, MB"] == pytest.approx(450 * (7 * 4 + 2) / 1e6)
    assert rows["least ESS of test rewards"] > 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--tasks nope", "env/nope"), ("--sizes 0", "sizes"), ("--set a=1", "'a'")],
)
def test_the_engines_benchmark_names_a_bad_option(qvirl_command, options, cause):
    assert cause in qvirl_command("benchmark", "qvirl", *options.split())


@pytest.mark.parametrize(
    ("ours", "theirs", "times", "ratio"),
    [
        (800, 700, ["50", "1000"], "20"),
        (800, 699, ["50", "> 1000"], "> 20"),
        (699, 800, ["> 50", "1000"], "none"),
    ],
)
def test_a_time_that_fell_short_is_only_a_bound(ours, theirs, times, ratio):
    attempts = {"us": peer.Attempt(50, 1, ours), "them": peer.Attempt(1000, 1, theirs)}
    table = peer.race_table(attempts, random=-100, expert=900)
    assert table.loc["CPU s to 0.8"].tolist() == times
    assert table.loc["ratio to ours", "them"] == ratio


def test_the_peer_is_given_the_demonstrations_and_its_last_word_counts(
    steering, tmp_path, monkeypatch
):
    monkeypatch.setattr(peer, "PROGRAM", tmp_path / "peer.py")
    peer.PROGRAM.write_text(
        "import json, sys, numpy\n"
        "algorithm, path, seed, episodes, goal, limit = sys.argv[1:]\n"
        "for seconds in 1, float(limit):\n"
        "    print(json.dumps(dict(cpu_seconds=seconds, mean_return=float(goal),\n"
        "        simulator_steps=len(numpy.load(path)['arr_2']))))\n"
        "sys.exit(algorithm == 'airl')\n"
    )
    task = steering(7, 0.1), fit_job([]), 300.0, 9.0
    assert peer.peer_attempt(sys.executable, "gail", *task) == (9, 7, 300)
    with pytest.raises(QvirlError, match="stopped with status 1"):
        peer.peer_attempt(sys.executable, "airl", *task)


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--minutes 0", "minutes"), ("--set env=hopper", "env cannot change"), ("", "install uv")],
)
def test_the_peers_benchmark_names_what_stops_it(qvirl_command, monkeypatch, options, cause):
    monkeypatch.setenv("PATH", "")
    assert cause in qvirl_command("benchmark", "peer", *options.split())


@pytest.mark.slow
def test_the_agents_benchmark_reports_a_rate_for_each(qvirl_command, capsys):
    assert qvirl_command("benchmark", "off_policy", "--steps", 50, "--repeats", 1) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[-2:]]
    assert [(row[0], float(row[1]) > 0) for row in rows] == [("ddpg", True), ("sac", True)]


@pytest.mark.full_size
@pytest.mark.parametrize("episodes", [100, 1000])
def test_a_million_transitions_load_and_fit_within_4_gb(tmp_path, episodes):
    rng, rows = np.random.default_rng(0), 1000 * (episodes + 5)
    states, mixing = rng.normal(size=(rows, 17)), rng.normal(0, 0.2, (17, 6))
    actions = (np.sin(states @ mixing) + rng.normal(0, 0.1, (rows, 6))).clip(-1, 1)
    successors = np.roll(states, -1, axis=0)
    ends = np.arange(rows) % 1000 == 999
    np.savez(
        tmp_path / "many.npz",
        observations=states,
        actions=actions,
        next_observations=successors,
        timeouts=ends,
    )
    report = (
        "from experiments.jobs.benchmarks.clocks import *; "
        "print(time.process_time(), peak_megabytes())"
    )
    done = in_a_new_process(
        *("fit", "env=none", f"demos.path={tmp_path}/many.npz", f"demos.trajectories={episodes}"),
        f"hydra.run.dir={tmp_path}/run",
        then=report,
    )
    assert done.returncode == 0, done.stderr
    seconds, megabytes = map(float, done.stdout.split())
    print(f"{1000 * episodes} transitions: {seconds:.0f} CPU seconds, {megabytes:.0f} MB")
    assert megabytes < 4000
