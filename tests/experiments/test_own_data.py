import shutil

import numpy as np
import pandas as pd
import pytest
from omegaconf import DictConfig

import qvirl
from experiments.runs.identity import fingerprint
from experiments.tasks.simulation.no_simulator import describe_space, guess_action_space
from tests.small import BC, QVIRL, TASK, result_of


def without_simulator(options):
    return ["env=none", *(option for option in options if option not in TASK)]


def test_demos_says_what_it_understood(qvirl_command, tmp_path, capsys):
    rows = "0;0;1;2;0", "0;1;-3;2;1", "1;9;0,5;1;0", "1;8;0;1;0", "1;7;0;1;0"
    (tmp_path / "t.csv").write_text("\n".join(["Episode;State;Action;Reward;Terminated", *rows]))
    assert qvirl_command("demos", tmp_path / "t.csv", "--bounds", -1, 1) == 0
    printed = dict(map(str.strip, line.split(":")) for line in capsys.readouterr().out.splitlines())
    assert printed == {
        "Layout": "a table separated by semicolons",
        "Episodes": "2",
        "Transitions": "4",
        "Lengths": "mean 2, from 2 to 2",
        "Endings": "1 terminated, 1 cut short, 0 unmarked",
        "Returns": "mean 3, from 2 to 4",
        "Observations": "size 1, from 0 to 9",
        "Actions": "size 1, from -3 to 1",
        "Read as": "continuous ones from -1 to 1",
        "Saturation": "25.0% of entries are at a bound, and 25.0% beyond one",
        "Columns": "State -> Action",
    }
    assert "No such file" in qvirl_command("demos", tmp_path / "absent.csv")


def test_a_pattern_with_named_columns_is_fitted_and_names_its_run(qvirl_command, tmp_path, capsys):
    rng, folder = np.random.default_rng(0), tmp_path / "my logs (1)"
    folder.mkdir()
    for trial in range(5):
        east = rng.normal(0, 0.1, 30).cumsum()
        table = pd.DataFrame({"east": 5.4e6 + east, "thrust": -east + rng.normal(0, 0.01, 30)})
        table.to_csv(folder / f"{trial}.csv", index=False)
    files = sorted(folder.iterdir())
    assert qvirl_command("demos", *files, "--columns", "observations=east", "actions=thrust") == 0
    assert "east -> thrust" in capsys.readouterr().out

    named = "+demos.columns.observations=[east]", "+demos.columns.actions=thrust"
    options = *without_simulator(BC), *named, f"demos.path={folder}/*.csv"
    assert qvirl_command("fit", *options, f"hydra.run.dir={tmp_path}/run") == 0
    policy = qvirl.load(tmp_path / "run/model")
    actions = policy.act(pd.DataFrame({"other": 0, "east": 5.4e6 + np.array([-0.1, 0.1])}))
    np.testing.assert_allclose(actions.ravel(), [0.1, -0.1], atol=0.04)

    configs = [DictConfig({"path": str(path)}) for path in (folder, folder / "*.csv")]
    before = list(map(fingerprint, configs))
    files[-1].write_text("other data")
    assert not set(before) & set(map(fingerprint, configs))


NORMAL = np.random.default_rng(0).normal(size=(500, 2))


@pytest.mark.parametrize(
    ("actions", "space"),
    [
        (NORMAL, "unbounded continuous ones"),
        (NORMAL.clip(-0.4, 0.4), "continuous ones from -0.4 to 0.4"),
        ((NORMAL + 5).clip(max=6), "continuous ones from -6 to 6"),
        (NORMAL.clip([0, -1], [1, 2]), "continuous ones from 0, -1 to 1, 2"),
        (NORMAL * [1, 0], "unbounded continuous ones"),
        (np.array([[0], [2], [2]]), "3 discrete ones"),
    ],
)
def test_the_actions_suggest_their_space(actions, space):
    assert describe_space(guess_action_space(actions.astype(np.float32))) == space


@pytest.mark.slow
def test_a_fit_from_files_alone(qvirl_command, demos, tmp_path, monkeypatch):
    monkeypatch.setattr("gymnasium.make", lambda *_, **__: pytest.fail("a simulator was made"))
    path = shutil.copy(demos, tmp_path / "Zoë's demos (1), final.npz")
    options = *without_simulator(QVIRL), f"demos.path={path}", "env.action_bounds=[-2,2]"
    assert qvirl_command("fit", *options, f"hydra.run.dir={tmp_path}/run") == 0
    metrics = result_of(tmp_path / "run")["metrics"]
    assert [metrics[k] for k in ("return", "normalized_return", "simulator_steps")] == [
        None,
        None,
        0,
    ]
    assert metrics["action_mse"] < 0.5
    assert metrics["pool_reward_spearman_steps"] is not None
    assert qvirl.load(tmp_path / "run/model").units.box.tolist() == [[-2], [2]]
    assert "true" not in pd.read_csv(tmp_path / "run/figures/reward_band.csv")
    assert qvirl_command("evaluate", tmp_path / "run") == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("fit", "Give demos.path"),
        ("fit demos.path={} method=sqil_ddpg env.action_bounds=[-2,2]", "needs a simulator"),
        ("fit demos.path={} env.action_count=2", "whole numbers from 0 to 1"),
        ("fit demos.path={} demos.max_gigabytes=1e-9", "raise max_gigabytes"),
        ("expert", "needs a simulator"),
    ],
)
def test_what_cannot_be_done_without_a_simulator(qvirl_command, demos, tmp_path, options, message):
    command, *rest = (part.format(demos) for part in options.split())
    assert message in qvirl_command(command, "env=none", *rest, f"hydra.run.dir={tmp_path}")


def test_a_minari_id_is_fitted_and_names_its_run(qvirl_command, minari_pendulum, tmp_path):
    options = *without_simulator(BC), "demos.path=mine/pendulum-v0", f"hydra.run.dir={tmp_path}/run"
    assert qvirl_command("fit", *options) == 0
    assert "Fitting 80 transitions from 4 of 5" in (tmp_path / "run/run.log").read_text()
    configs = [DictConfig({"path": path}) for path in ("mine/pendulum-v0", str(minari_pendulum[0]))]
    before = list(map(fingerprint, configs))
    (minari_pendulum[0] / "data/main_data.hdf5").write_text("other data")
    assert not set(before) & set(map(fingerprint, configs))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("imitation_cartpole", "stable_baselines_pendulum"),
        *("cs285_Ant-v4", "cs285_Hopper-v4", "cs285_HalfCheetah-v4"),
    ],
)
def test_public_files_are_fitted(qvirl_command, shared, tmp_path, name):
    options = *without_simulator(QVIRL), f"demos.path={shared}/demos/{name}.npz"
    assert qvirl_command("fit", *options, f"hydra.run.dir={tmp_path}") == 0
    metrics = result_of(tmp_path)["metrics"]
    assert np.isfinite(metrics["log_likelihood"])
    assert ("action_accuracy" in metrics) == ("cartpole" in name)
