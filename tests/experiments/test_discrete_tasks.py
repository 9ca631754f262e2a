import json

import numpy as np
import pytest

import qvirl
from experiments.tasks.data.demonstrations import DemonstrationSource
from experiments.tasks.data.experts import SHIPPED, load_expert
from experiments.tasks.simulation.rollouts import roll_out
from experiments.tasks.simulation.simulator import Simulator

pytestmark = pytest.mark.slow

CARTPOLE = Simulator("CartPole-v1", {})
TASK = [
    *("env=cartpole", "+env.kwargs.max_episode_steps=100", "demos.trajectories=2", "demos.beta=30"),
    *("evaluation.episodes=3", "evaluation.mixed_episodes=3", "auxiliary.transitions=200"),
    *("control.features.hidden=[16]", "control.cloning.steps=300", "control.cloning.decays=[0.1]"),
    "wandb.mode=disabled",
]
MODEL = [
    *("method.features.hidden=[16]", "method.features.landmarks=8"),
    *(f"method.model.cloning.{setting}" for setting in ("steps=300", "folds=2", "decays=[0.1]")),
]
METHODS = {
    "qvirl": MODEL,
    "valuewalk": MODEL,
    "qvirl_published": [
        "method.hidden=[16]",
        "method.steps=1000",
        "method.batch_size=16",
        "method.learning_rate=0.01",
        "method.kl_weight=10",
    ],
}


def result_of(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.fixture(scope="module")
def runs(qvirl_command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name, options in METHODS.items():
        place = f"hydra.run.dir={folder / name}"
        assert qvirl_command("fit", f"method={name}", *TASK, *options, place) == 0
    return folder


@pytest.mark.parametrize("name", METHODS)
def test_each_method_balances_the_pole(runs, name):
    metrics = result_of(runs / name)["metrics"]
    assert metrics["normalized_return"] > 0.8
    assert metrics["log_likelihood"] > np.log(0.5) + 0.1
    assert metrics["best_action_accuracy"] > 0.75
    assert ("test_reward_r_hat" in metrics) == (name == "valuewalk")


def test_the_two_engines_agree_and_the_published_method_differs(qvirl_command, runs, capsys):
    def compare(name):
        assert qvirl_command("compare", runs / name, runs / "valuewalk") == 0
        return {
            key: float(value) for key, value in map(str.split, capsys.readouterr().out.splitlines())
        }

    ours = compare("qvirl")
    assert ours["reward_shift"] < 0.15
    assert ours["reward_width"] == pytest.approx(1, abs=0.1)
    assert (
        ours["best_action_total_variation"]
        < compare("qvirl_published")["best_action_total_variation"]
    )


def test_unmixed_chains_fail_the_run_and_a_larger_budget_resumes_them(qvirl_command, tmp_path):
    options = "fit", "method=valuewalk", *TASK, *MODEL, f"hydra.run.dir={tmp_path}"
    assert "failed" in qvirl_command(*options, "method.nuts.draws=10", "method.nuts.max_draws=10")
    assert "did not mix in 10 draws each" in result_of(tmp_path)["error"]
    assert not (tmp_path / "model").exists()
    assert qvirl_command(*options) == 0
    assert "Resuming the chains after 200 iterations" in (tmp_path / "run.log").read_text()


def test_demonstrations_follow_the_experts_softmax():
    demos = DemonstrationSource(None, None, 6, None, 0.1, beta=3.0).load(CARTPOLE, seed=0)
    steps = demos.training
    policy = demos.expert.boltzmann(steps.observations, 3.0)
    greedy = np.mean(steps.actions[:, 0] == policy.mode)
    assert greedy == pytest.approx(policy.probabilities.max(1).mean(), abs=0.02)
    assert greedy < 0.95


def test_noise_is_the_chance_of_a_random_action():
    episodes = roll_out(
        CARTPOLE.make, lambda s: np.zeros(len(s), int), [0.5] * 200, np.random.default_rng(0)
    )
    assert qvirl.Transitions.concatenate(episodes).actions.mean() == pytest.approx(0.25, abs=0.03)


def test_data_and_experts_for_other_actions_are_refused():
    steps = qvirl.Transitions(np.zeros((2, 4)), [0, 2], np.zeros((2, 4)))
    with pytest.raises(
        qvirl.InputError, match="the actions in mine must be whole numbers from 0 to 1"
    ):
        CARTPOLE.spaces.require_match(steps, "mine", "CartPole")
    with pytest.raises(qvirl.InputError, match="cannot act in InvertedPendulum-v5"):
        load_expert(
            "InvertedPendulum-v5",
            Simulator("InvertedPendulum-v5", {}).spaces,
            str(SHIPPED / "CartPole-v1/1"),
        )
