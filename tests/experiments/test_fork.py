import gymnasium as gym
import numpy as np
import pytest
from scipy import special

from experiments.fork import FORK, rules
from experiments.fork.evaluation import peaks_of
from experiments.fork.expert import ACTIONS, ForkExpert
from experiments.tasks.simulation.rollouts import random_actions, roll_out
from experiments.tasks.simulation.simulator import Simulator
from qvirl import Transitions
from qvirl.cloning.peaks import ALARM
from tests.small import result_of, small_clone

SIMULATOR, EXPERT = Simulator(FORK, {}), ForkExpert(1.0, 20.0)


def test_mujoco_follows_the_rules_that_value_iteration_assumes():
    rng = np.random.default_rng(0)
    act = random_actions(SIMULATOR.spaces.actions, rng)
    steps = Transitions.concatenate(roll_out(SIMULATOR.make, act, [0.0] * 100, rng))
    states, actions = steps.observations, steps.actions
    collides, intended = rules.would_collide(states, actions), states + rules.STRIDE * actions
    collided = steps.terminated & ~rules.at_goal(steps.next_observations)
    assert collides.sum() > 30
    assert (collides != collided).mean() < 0.005
    free = ~(collides | collided)
    np.testing.assert_allclose(steps.next_observations[free], intended[free], atol=1e-3)
    expected = rules.outcome(states, actions, intended, False, 1.0).reward
    np.testing.assert_allclose(steps.rewards[free], expected[free], atol=5e-3)
    assert gym.spec(FORK).max_episode_steps == 20


def test_the_true_q_is_what_the_greedy_expert_earns():
    for episode in roll_out(SIMULATOR.make, EXPERT.act, [0.0] * 3, np.random.default_rng(0)):
        earned = episode.rewards @ rules.GAMMA ** np.arange(len(episode))
        assert earned == pytest.approx(EXPERT.q_values(episode.observations[:1]).max(), rel=0.015)
        assert rules.at_goal(episode.next_observations[-1])


def test_symmetry_moves_the_expert_from_one_peak_to_two_equal_ones():
    lesser, peaks = [], []
    for symmetry in 0.0, 0.5, 1.0:
        choices = ForkExpert(symmetry, 20.0).boltzmann(np.tile(rules.START, (1000, 1)), 20.0)
        policy = special.softmax(choices.cells.log_probabilities[0])
        lesser.append(policy[ACTIONS[:, 1] < 0].sum())
        peaks.append(len(peaks_of(policy)))
        drawn = choices.draw(np.random.default_rng(0))
        assert np.mean(drawn[:, 1] < 0) == pytest.approx(lesser[-1], abs=0.04)
    assert lesser == pytest.approx([0, 0.08, 0.5], abs=0.03)
    assert peaks == [1, 2, 2]


def fit(qvirl_command, folder, *options):
    control = *small_clone("control", "control.cloning"), "evaluation.mixed_episodes=5"
    quick = "demos.held_out_trajectories=20", "evaluation.episodes=20", "wandb.mode=disabled"
    assert (
        qvirl_command("fit", "env=fork", *control, *quick, *options, f"hydra.run.dir={folder}") == 0
    )
    return result_of(folder)["metrics"]


@pytest.mark.slow
@pytest.mark.parametrize("symmetry", [0.0, 1.0])
def test_the_diagnostic_fires_on_two_peaks_only(qvirl_command, tmp_path, symmetry):
    options = (
        "method=bc",
        *small_clone("method", "method.cloning"),
        f"env.kwargs.symmetry={symmetry}",
    )
    metrics = fit(qvirl_command, tmp_path, *options)
    warned = "contradict a single peak" in (tmp_path / "run.log").read_text()
    assert (metrics["two_peak_evidence"] > ALARM, warned) == (symmetry == 1,) * 2


@pytest.mark.slow
@pytest.mark.parametrize("method", ["qvirl_mixture", "avril_mixture"])
def test_a_mixture_finds_both_ways_round(qvirl_command, tmp_path, method):
    cloning = "folds=2", "decays=[0.1]", "steps=3000"
    quick = {
        "qvirl_mixture": [
            *(f"method.model.cloning.{each}" for each in cloning),
        ],
        "avril_mixture": ["method.steps=3000", "method.decays=[0.2]", "method.constraints=[0.03]"],
    }
    metrics = fit(
        qvirl_command, tmp_path, f"method={method}", "auxiliary.transitions=300", *quick[method]
    )
    assert metrics["fork_peaks"] == 2
    assert metrics["fork_weight_error"] < 0.1
    assert metrics["goal_share"] >= 0.9
    # No term can express a collision, and the posterior must not claim to have found the reward.
    assert method == "avril_mixture" or metrics["pool_reward_coverage"] >= 0.8
    drawn = {path.stem for path in tmp_path.glob("figures/*.png")}
    assert drawn >= {"fork_q", "fork_rollouts", "fork_reward"}
