import multiprocessing
import os
import time
from dataclasses import replace

import gymnasium as gym
import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from scipy import stats

from baselines.agents.a3c.actor_critic import ActorCritic, bootstrapped_returns, loss
from baselines.agents.a3c.agent import A3C
from baselines.agents.a3c.processes import WorkerError
from qvirl.practice.rollouts import Steps
from qvirl.practice.snapshots import Snapshots
from qvirl.practice.training import Training

AGENT = A3C("a3c", 8000, 2, 16, 16, 3e-3, 1e-2, 0.9, 0.01, 4000)


def bandit(space, on_step=lambda: None):
    class Bandit(gym.Env):
        """The best action is 2. The class is local so that it travels to workers whole."""

        observation_space, action_space = gym.spaces.Box(0, 1, (1,)), space

        def reset(self, *, seed=None, options=None):
            return np.ones(1), {}

        def step(self, action):
            on_step()
            return np.ones(1), -float(np.sum((action - 2) ** 2)), True, False, {}

    return Bandit


def test_returns_by_hand():
    terminated, ended = np.array([[0, 1, 0, 0, 0], [0, 1, 1, 0, 0]], bool)
    steps = Steps(None, None, np.ones(5), None, terminated, ended)
    returns = bootstrapped_returns(steps, np.float32([99, 99, 4, 99, 8]), 0.5)
    assert returns.tolist() == [1.5, 1, 3, 3.5, 5]


def test_the_gradient_by_hand():
    model = ActorCritic.init(jax.random.key(0), 1, 1, 4, discrete=False)
    zero, no = np.zeros((1, 1), np.float32), np.zeros(1, bool)
    # At a zero observation the mean and both values are 0, so the advantage is the reward.
    steps = Steps(zero, zero + 0.6, np.array([2.0]), zero, no, no)
    gradient, metrics = jax.grad(loss, has_aux=True)(model, steps, 0.9, 0.25)
    assert float(gradient.policy.network.biases[-1][0]) == pytest.approx(-2 * 0.6 / 0.3**2)
    assert float(gradient.policy.log_sd[0]) == pytest.approx(-2 * (0.6**2 / 0.3**2 - 1) - 0.25)
    assert float(gradient.value.biases[-1][0]) == pytest.approx(-2 * 2)
    assert float(metrics["entropy"]) == pytest.approx(stats.norm.entropy(0, 0.3), abs=1e-6)


def test_the_critic_has_its_own_rate():
    model = ActorCritic.init(jax.random.key(0), 2, 3, 4, discrete=False)
    rates = ravel_pytree(model)[1](AGENT.rates(model))
    for part, rate in (rates.policy, 3e-3), (rates.value, 1e-2):
        np.testing.assert_allclose(ravel_pytree(part)[0], rate, rtol=1e-6)


@pytest.mark.slow
def test_it_learns_a_given_reward_and_then_resumes(tmp_path):
    make, state = bandit(gym.spaces.Box(0, 4, (1,))), np.ones((1, 1))
    training = Training(make, 0, lambda steps: -((steps.actions[:, 0] - 3) ** 2))
    training = replace(training, snapshots=Snapshots(tmp_path))
    assert AGENT.train(training).actor.act(state)[0, 0] == pytest.approx(3, abs=0.2)
    reports = []
    training = replace(training, progress=lambda *report: reports.append(report))
    resumed = replace(AGENT, steps=8016, workers=1).train(training)
    assert (len(reports), resumed.steps) == (8016, 8016)
    assert resumed.actor.act(state)[0, 0] == pytest.approx(3, abs=0.2)


@pytest.mark.slow
def test_a_stalled_worker_holds_up_no_other(tmp_path):
    release = tmp_path / "release"

    def stall():
        while multiprocessing.current_process().name == "worker 0" and not release.exists():
            time.sleep(0.05)

    def progress(phase, step, total, metrics):
        if step == total:
            release.touch()

    training = Training(bandit(gym.spaces.Discrete(4), stall), 0, progress=progress)
    assert AGENT.train(training).actor.act(np.ones((1, 1))).tolist() == [2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fail", "message"),
    [
        ("raise", r"worker 1 failed: OSError\('the robot fell over'\)"),
        ("exit", "worker 1 died with status 7"),
    ],
)
def test_a_workers_failure_stops_the_run_with_its_error(fail, message):
    def on_step():
        if multiprocessing.current_process().name == "worker 1":
            if fail == "exit":
                os._exit(7)
            raise OSError("the robot fell over")

    with pytest.raises(WorkerError, match=message):
        replace(AGENT, steps=10**9).train(Training(bandit(gym.spaces.Discrete(4), on_step), 0))
    assert not multiprocessing.active_children()
