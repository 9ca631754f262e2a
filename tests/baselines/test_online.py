from dataclasses import replace

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_expit

import qvirl
from baselines.agents.ddpg import DDPG
from baselines.behaviour_cloning import BehaviourCloning
from baselines.contract import Task
from baselines.online import airl
from baselines.online.airl import AIRL
from baselines.online.discriminator import (
    Discriminator,
    cross_entropy,
    gradient_penalty,
)
from baselines.online.sqil import SQIL
from experiments.cli.launch import compose_config
from experiments.cli.overrides import for_hydra
from experiments.runs.building import build
from experiments.runs.identity import settings_of
from experiments.tasks.simulation.rollouts import roll_out
from qvirl.data.scaling import Scaling
from qvirl.data.units import Units
from qvirl.practice.inputs import Inputs
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch
from qvirl.practice.settings import LEARNERS
from qvirl.storage import load_model, save_model
from qvirl.support.networks import MLP
from qvirl.support.progress import silent

pytestmark = pytest.mark.slow

LEARNER = DDPG(True, 32, 32, True, 3e-3, 0.9, 0.05, 0.2)
# It has no cloning term.
AGENT = OffPolicyAgent(
    "td3",
    LEARNER,
    4000,
    300,
    64,
    50,
    9999,
    500,
    settling_share=0.3,
    demo_share=0.5,
    refit_every=100,
)
CLONE = BehaviourCloning(
    features=qvirl.Features(hidden=(8,)), cloning=qvirl.Cloning(steps=1, folds=2, decays=(0.1,))
)
# The logit is 3 s + 4 a, and -2 in the absorbing state.
LINEAR = Discriminator(MLP((jnp.array([[3.0], [4.0], [-2.0]]),), (jnp.zeros(1),), "tanh"))


def batch(states, terminated):
    states, ones = jnp.array(states, float)[:, None], jnp.ones(len(states))
    return Batch(states, 0 * states, np.nan * ones, states, jnp.array(terminated, float), ones)


class Corridor(gym.Env):
    """Five steps, unless an action above 3 ends the episode. The reward is hidden."""

    observation_space = gym.spaces.Box(1000, 1005, (1,))
    action_space = gym.spaces.Box(0, 4, (1,))

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.array([1000.0]), {}

    def step(self, action):
        self.time += 1
        return np.array([1000.0 + self.time]), np.nan, action[0] > 3, self.time == 5, {}


def imitate(method, expert, **others):
    episodes = roll_out(Corridor, expert, [0.05] * 40, np.random.default_rng(0))
    demos = qvirl.Transitions.concatenate(episodes)
    return method.fit(Task(demos, (0, 4), Corridor, None, 0, **others))


@pytest.mark.parametrize(
    "method",
    [
        SQIL("sqil", AGENT, clone=CLONE),
        AIRL("airl", replace(AGENT, steps=8000), 32, 3e-3, 1.0, clone=CLONE),
    ],
    ids=["sqil", "airl"],
)
def test_each_follows_the_expert_with_no_reward(method, tmp_path, monkeypatch):
    monkeypatch.setattr("qvirl.practice.imitation.DISTILLING_RATE", 0.0)

    def expert(states):
        return 1 + 0.3 * (states - 1000)

    save_model(imitate(method, expert), tmp_path)
    states = 1000 + np.arange(5.0)[:, None]
    np.testing.assert_allclose(load_model(tmp_path).act(states), expert(states), atol=0.3)


def test_x64_changes_nothing():
    method = AIRL("airl", replace(AGENT, steps=350), 8, 3e-3, 1.0, clone=CLONE)
    actions = []
    for x64 in False, True:
        with jax.enable_x64(x64):
            actions.append(imitate(method, np.ones_like).act(np.full((1, 1), 1001.0)))
    np.testing.assert_allclose(*actions, atol=1e-3)


def test_airls_agent_is_paid_the_absorbing_states_reward_after_a_termination():
    same = Scaling.from_bounds([-1], [1])
    steps = qvirl.Transitions([[0], [-1]], [[0], [0]], [[0], [0]], [0, 1])
    inputs, units = Inputs(np.array([0]), same), Units(same, same, None)
    assert airl.episode_rewards(LINEAR, inputs, units, 0.75, steps).tolist() == [0, -3 + 3 * -2]
    policy = airl.AdversarialPolicy(None, Units(same, same, None), LINEAR)
    assert policy.reward([[1.0]], [[0.5]]).mean.tolist() == [3 + 2 + 2]


def test_a_killed_run_carries_on_and_ends_as_an_unbroken_one(tmp_path):
    method = AIRL("airl", replace(AGENT, steps=1000), 8, 3e-3, 1.0, clone=CLONE)
    policies = []

    def kill(phase, step, total, metrics):
        if phase == "train" and step > 550:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        imitate(method, np.ones_like, progress=kill, resume_folder=tmp_path)
    resumed = imitate(method, np.ones_like, resume_folder=tmp_path, checkpoint=policies.append)
    unbroken, states = imitate(method, np.ones_like), 1000 + np.arange(5.0)[:, None]
    assert len(policies) == 1  # That of step 500 was not made again.
    assert (resumed.act(states) == unbroken.act(states)).all()
    assert (
        resumed.reward(states, 0 * states).mean == unbroken.reward(states, 0 * states).mean
    ).all()


def test_they_have_the_settings_of_the_apprentices_practice():
    job = build(settings_of(compose_config("fit", ["method=airl"])))
    theirs, ours = vars(job.method.agent), vars(job.practice.agent(job.practice.steps))
    own = {"name", "buffer_size", "checkpoint_every", "refit_every"}
    assert {name for name in ours if ours[name] != theirs[name]} <= own
    assert theirs["learner"] == LEARNERS[qvirl.Practice.learner]
    assert job.practice == qvirl.Practice()


def test_the_discriminators_terms_by_hand():
    expert, own = batch([1, 1], [0, 0]), batch([0, -1], [0, 1])
    expected = -log_expit(3) - log_expit([0, 3, 2]).mean()
    assert float(cross_entropy(LINEAR, expert, own)) == pytest.approx(expected)
    penalty = gradient_penalty(LINEAR, expert, own, jax.random.key(0))
    assert float(penalty) == pytest.approx((29**0.5 - 1) ** 2)


def test_bad_input_is_named(steering):
    with pytest.raises(qvirl.InputError, match="demo_share to fill at least one row"):
        SQIL("sqil", replace(AGENT, demo_share=0))
    with pytest.raises(qvirl.InputError, match="sqil needs bounded continuous actions"):
        SQIL("sqil", AGENT).fit(Task(steering(9, 0.1), None, None, None, 0, silent, None))


@pytest.mark.parametrize("choice", ["apprentice=ddpg", "apprentice=td3", "apprentice.learner=naf"])
def test_every_learner_practises_with_the_same_discount_and_rate(choice):
    job = build(settings_of(compose_config("fit", [choice])))
    learner, usual = job.practice.agent(1000).learner, LEARNERS["sac"]
    assert type(learner) is not type(usual)
    assert (learner.gamma, learner.learning_rate) == (usual.gamma, usual.learning_rate)


def test_released_names_of_settings_still_work():
    typed = ["method=sqil_ddpg", "method.agent.lookahead=2", "apprentice.agent.steps=7"]
    config = compose_config("fit", for_hydra(typed))
    assert (config.method.agent.n_step, config.auxiliary.transitions) == (2, 7)
