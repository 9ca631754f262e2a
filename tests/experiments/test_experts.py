import hashlib
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from omegaconf import DictConfig

from experiments.runs.building import build
from experiments.runs.folder import RunFolder
from experiments.runs.identity import settings_of
from experiments.tasks.data.experts import SHIPPED, SHIPPED_LEARNERS, load_expert
from experiments.tasks.rewards.worlds import REPORTED_WORLDS, TUNING_WORLDS
from experiments.tasks.simulation.rollouts import episode_returns, roll_out
from experiments.tasks.simulation.simulator import Simulator
from qvirl.practice.controls import BoxControls
from qvirl.practice.rollouts import Collector
from qvirl.storage import load_model

LEAST_RETURNS = {
    "Acrobot-v1": -95,
    "Ant-v5": 3500,
    "CartPole-v1": 490,
    "HalfCheetah-v5": 6000,
    "Hopper-v5": 3000,
    "Humanoid-v5": 4500,
    "InvertedPendulum-v5": 990,
    "Pendulum-v1": -200,
    "Reacher-v5": -5,
    "Walker2d-v5": 3500,
}
WORLDS = [f"world{number}" for number in (*REPORTED_WORLDS, *TUNING_WORLDS)]
CARDS = sorted(SHIPPED.glob("*/*/card.json"))
LEARNER_CARDS = sorted(SHIPPED_LEARNERS.glob("*/card.json"))


def mean_return(task, episodes, noise=0):
    simulator = Simulator(task, {})
    act, rng = load_expert(simulator.id, simulator.spaces, None).act, np.random.default_rng(0)
    return np.mean(episode_returns(roll_out(simulator.make, act, [noise] * episodes, rng)))


@pytest.mark.slow
@pytest.mark.parametrize("task", LEAST_RETURNS)
def test_a_shipped_expert_solves_its_task(task):
    # Ant now and then flips, so the mean of 20 episodes has an sd of about 170.
    found = mean_return(task, 100 if task == "Ant-v5" else 20)
    print(f"{task}: {found:.1f}")
    assert found > LEAST_RETURNS[task]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["Hopper-v5", "InvertedPendulum-v5", "Walker2d-v5"])
def test_a_shipped_expert_stays_up_under_the_demonstrations_noise(task):
    assert mean_return(task, 10, noise=0.1) > LEAST_RETURNS[task]


def test_shipped_experts_are_small_and_match_their_cards(qvirl_command, monkeypatch, tmp_path):
    assert {card.parts[-3] for card in CARDS} == {*LEAST_RETURNS, *WORLDS}
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 10**7
    configs = []
    monkeypatch.setattr(
        "experiments.runs.lifecycle.execute", lambda order: configs.append(DictConfig(order.config))
    )
    for path in CARDS + LEARNER_CARDS:
        card, weights = json.loads(path.read_text()), path.parent / "model/arrays.safetensors"
        assert hashlib.sha256(weights.read_bytes()).hexdigest() == card["sha256"]
        assert qvirl_command(*shlex.split(card["command"])[1:], f"hydra.run.dir={tmp_path}") == 0
        job = build(settings_of(configs[-1]))
        task = path.parts[-3 if path in CARDS else -2]
        assert (job.env.id, job.agent.steps) == (task, card["steps"])


TASK = ["env=pendulum", "+env.kwargs.max_episode_steps=30", "wandb.mode=disabled"]
NAF = [
    *("expert", *TASK, "agent=naf", "evaluation_episodes=2", "agent.learner.width=16"),
    *("agent.random_steps=100", "agent.batch_size=32", "agent.checkpoint_every=500"),
]


def curve(folder):
    rows = map(json.loads, (folder / "history.jsonl").read_text().splitlines())
    return [(row["step"], row["return"]) for row in rows]


@pytest.mark.slow
def test_after_sigkill_a_run_ends_as_if_unbroken_and_can_be_extended(
    qvirl_command, tmp_path, capsys
):
    options, killed = [*NAF, "agent.steps=6000"], tmp_path / "killed"
    command = [Path(sys.executable).with_name("qvirl"), *options, f"hydra.run.dir={killed}"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not list(killed.glob("checkpoint/*/weights.safetensors")):
            time.sleep(0.01)
        process.kill()
    assert not (killed / "result.json").exists()
    for folder in killed, tmp_path / "whole":
        assert qvirl_command(*options, f"hydra.run.dir={folder}") == 0
    assert "Resuming at step" in (killed / "run.log").read_text()
    assert curve(killed) == curve(tmp_path / "whole")
    assert len({path.read_bytes() for path in tmp_path.glob("*/model/arrays.safetensors")}) == 1

    longer = [*NAF, "agent.steps=6300", "agent.refill_steps=100", f"resume={killed}"]
    assert qvirl_command(*longer, f"hydra.run.dir={tmp_path}/longer") == 0
    assert curve(tmp_path / "longer")[:-10] == curve(killed)
    for option, message in [
        ("+env.kwargs.g=3", "its task is Pendulum-v1"),
        (f"resume={tmp_path}", "there is no"),
    ]:
        assert qvirl_command(*longer, option, f"hydra.run.dir={tmp_path}/refused") != 0
        assert message in capsys.readouterr().err


@pytest.mark.slow
def test_an_agent_trains_on_a_fits_reward_at_its_gamma(qvirl_command, tmp_path, capsys):
    fitted = Path(__file__).parents[1] / "formats/version_3_avril"
    options = [*NAF, "agent.steps=120", f"reward={fitted}"]
    assert qvirl_command(*options, f"hydra.run.dir={tmp_path}/learned") == 0
    assert RunFolder(tmp_path / "learned").read_settings()["agent"]["learner"]["gamma"] == 0.95

    simulator = Simulator("Pendulum-v1", {"max_episode_steps": 30})
    controls = BoxControls.of(simulator.spaces.actions, "test")
    rng = np.random.default_rng([0, 0, 1])
    steps, _ = Collector([simulator.make()], controls.to_task, 0, None).collect(
        lambda _: controls.random(rng, 1), 30
    )
    learned = load_model(fitted / "model").reward(steps.observations, 2 * steps.actions).mean.sum()
    assert curve(tmp_path / "learned")[0][1] == pytest.approx(learned, abs=1e-3)
    assert abs(learned - steps.rewards.sum()) > 10

    for extra, message in [
        (["env.id=MountainCarContinuous-v0"], "learned its reward on Pendulum-v1"),
        (["env.id=MountainCarContinuous-v0", "transfer=true"], "do not match observation size 2"),
        ([f"reward={tmp_path}/learned"], "a run of naf, which learns no reward"),
        ([f"reward={tmp_path}"], "is not a run folder"),
        (["reward=null", f"resume={tmp_path}/learned"], "its reward is the learned one"),
    ]:
        assert qvirl_command(*options, *extra, f"hydra.run.dir={tmp_path}/refused") != 0
        assert message in capsys.readouterr().err
