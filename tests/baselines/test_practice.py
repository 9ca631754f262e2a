from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, special

import qvirl
from baselines.agents.ddpg import DDPG
from baselines.agents.experience import Steps
from baselines.agents.off_policy import OffPolicyAgent
from baselines.agents.replay import ReplayBuffer
from baselines.contract import Task
from baselines.practice import contrast
from baselines.practice.apprentice import Practice
from baselines.practice.rewards import PracticeReward, RewardSettings
from experiments.tasks.simulation.rollouts import roll_out
from qvirl.storage import load_model, save_model
from qvirl.support.progress import silent

REWARD = RewardSettings("pessimistic", 0.5, True, 500, 20.0, 2.0)


class Track(gym.Env):
    """The expert holds still near 1003, where no episode starts. The reward is hidden."""

    observation_space = gym.spaces.Box(990, 1010, (1,))
    action_space = gym.spaces.Box(-2, 2, (1,))

    def reset(self, *, seed=None, options=None):
        self.position = np.float32([1000])
        return self.position, {}

    def step(self, action):
        self.position = (self.position + 0.25 * action).clip(997, 1006)
        return self.position, np.nan, False, False, {}


def steps_about(position, count=100):
    rng = np.random.default_rng(0)
    states, actions = rng.normal(position, 0.5, (count, 1)), rng.normal(0, 0.2, (count, 1))
    return qvirl.Transitions(states, actions, states + 0.25 * actions)


@pytest.fixture(scope="module")
def posterior(small):
    data = steps_about(1003), steps_about(1000)
    return qvirl.fit_qvirl(*data, action_bounds=(-2, 2), progress=silent, **small)


def test_the_contrast_is_gaussian_process_classification():
    rng, kernel = np.random.default_rng(0), qvirl.RBFKernel(2.0, 0.7)
    expert, own = rng.normal(1, 1, (5, 2)), rng.normal(0, 1, (10, 2))
    points, rewards = np.vstack([expert, own]), rng.normal(size=15)
    signs, weights = np.repeat([1, -1], [5, 10]), np.repeat([1, 1.5], [5, 10])
    # The same problem over the function's values, with the intercept in the kernel.
    gram = kernel(points, points) + contrast.INTERCEPT_SD**2
    offsets = rewards - rewards.mean()

    def loss(alpha):
        return alpha @ gram @ alpha / 2 - weights @ special.log_expit(
            signs * (offsets + gram @ alpha)
        )

    alpha = optimize.minimize(loss, np.zeros(15), tol=1e-10).x
    chances, new = special.expit(offsets + gram @ alpha), rng.normal(size=(6, 2))
    cross, noise = kernel(new, points), np.diag(1 / (weights * chances * (1 - chances)))
    mean, variance = contrast.Contrast.fit(kernel, expert, own, rewards)(new)
    np.testing.assert_allclose(mean, cross @ alpha, atol=0.02)
    np.testing.assert_allclose(
        variance, 4 - np.diag(cross @ np.linalg.solve(gram + noise, cross.T)), atol=0.05
    )


def reward_of(posterior, horizon=1.0, **changes):
    settings, rng = replace(REWARD, **changes), np.random.default_rng(0)
    return PracticeReward(settings, posterior, steps_about(1003), steps_about(1000), horizon, rng)


@pytest.mark.slow
def test_each_score_orders_steps_as_its_name_says(posterior):
    steps = steps_about(1002, 50)
    belief, nearest = posterior.reward(steps.observations, steps.actions), posterior.units.to_model
    gaps = np.linalg.norm(
        nearest(steps).inputs[:, None] - nearest(steps_about(1003)).inputs, axis=2
    )
    expected = {
        "pessimistic": belief.mean - belief.sd / 2,
        "mean": belief.mean,
        "sd": -belief.sd,
        "distance": -gaps.min(1),
    }
    for score, values in expected.items():
        logits = special.logit(reward_of(posterior, score=score, refit_every=None)(steps))
        assert np.corrcoef(logits, values)[0, 1] > 0.9999


@pytest.mark.slow
def test_a_refit_lowers_the_reward_where_only_the_apprentice_goes(posterior):
    reward, beyond, buffer = reward_of(posterior), steps_about(1005.5, 500), ReplayBuffer(400, 1, 1)
    first = reward(beyond)
    buffer.add(
        Steps(
            beyond.observations,
            beyond.actions,
            first,
            beyond.next_observations,
            *[beyond.terminated] * 2,
        )
    )
    reward.revise(buffer)
    np.testing.assert_allclose(buffer.since(0).rewards, reward(beyond)[100:], rtol=1e-5)
    assert reward(beyond).mean() < first.mean() - 0.1 < reward(steps_about(1003)).mean()


@pytest.mark.slow
def test_an_ending_can_go_on_earning(posterior):
    steps = steps_about(1003, 2).replace(terminated=[True, False])
    ratio = reward_of(posterior, horizon=20.0)(steps) / reward_of(posterior)(steps)
    assert ratio == pytest.approx([20, 1])


@pytest.mark.slow
def test_practice_finds_the_way_that_no_demonstration_shows(posterior, tmp_path):
    learner = DDPG(True, 32, 32, True, 3e-3, 0.9, 0.05, 0.3)
    agent = OffPolicyAgent("td3", learner, 5000, 0, 64, 100, 9999, 9999, settling_share=0.3)
    task = Task(steps_about(1003), (-2, 2), Track, lambda: None, 0, silent, lambda _: None)
    save_model(Practice("practice", agent, REWARD, 0.1, 30).improve(posterior, task), tmp_path)

    def gap(policy):
        (episode,) = roll_out(Track, policy.act, [0.0], np.random.default_rng(0), 30)
        return abs(episode.observations[-1, 0] - 1003)

    assert gap(load_model(tmp_path)) < 0.7
    assert gap(posterior) > 1.5
