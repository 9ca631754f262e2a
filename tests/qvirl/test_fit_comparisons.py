"""A cart with more coordinates than Q can be solved in, so that only comparisons tell its reward.

The expert holds the first velocity at its top speed. The other coordinates only drift.
"""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import qvirl
from qvirl import Transitions
from qvirl.practice.settings import LEARNERS

SIZE, LENGTH = 10, 50
NAMES = ["speed", "sway", *(f"drift {i}" for i in range(SIZE - 2))]


class Unreadable:
    def __getattr__(self, name):
        raise AssertionError("the reward was read")


class Cart(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (SIZE,), float)
    action_space = gym.spaces.Box(-1, 1, (2,))
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = self.np_random.normal(0, 0.3, SIZE), 0
        return self.state, {}

    def step(self, action):
        Cart.steps, self.time = Cart.steps + 1, self.time + 1
        self.state = advance(self.state, action, self.np_random)
        return self.state, Unreadable(), False, self.time == LENGTH, {}


def advance(states, actions, rng):
    """Both motors drive the cart, and any difference between them sways it."""
    pushes = actions @ np.array([[1, 1], [1, -1]]) @ np.eye(2, SIZE) / 4
    return 0.5 * states + pushes + rng.normal(0, 0.1, states.shape)


def drive(settings, seed):
    """An episode for each pair of motor settings."""
    rng = np.random.default_rng(seed)
    states = [rng.normal(0, 0.3, (len(settings), SIZE))]
    actions = (settings + rng.normal(0, 0.1, (LENGTH, *settings.shape))).clip(-1, 1)
    for action in actions:
        states.append(advance(states[-1], action, rng))
    columns = states[:-1], actions, states[1:]
    rows = (np.concatenate(np.stack(column, 1)) for column in columns)
    return Transitions(*rows, observation_names=NAMES)


def others(count, seed):
    return drive(np.random.default_rng(seed).uniform(-1, 1, (count, 2)), seed)


DEMOS, AUX, TEST = drive(np.full((2, 2), 0.9), 0), others(100, 1), others(30, 2)
BOX = {"action_bounds": (-1, 1)}


@pytest.fixture(scope="module")
def posterior(small):
    return qvirl.fit_qvirl(DEMOS, AUX, **BOX, **small | {"elbo": qvirl.Elbo()})


def agreement(posterior):
    speeds = [episode.observations[:, 0].sum() for episode in TEST.episodes()]
    return np.corrcoef(posterior.returns(TEST).mean, speeds)[0, 1]


def test_it_finds_the_one_term_that_the_expert_is_best_at(posterior):
    table = posterior.summary()
    print(table.head(6))
    assert table.index[0] == "speed"
    assert table.loc["speed", "mean"] > 0
    assert table.filter(like="drift", axis=0)["probability"].max() < 0.3
    assert agreement(posterior) > 0.9
    assert posterior.prefers(DEMOS, TEST) > 0.99


def test_with_no_episodes_to_compare_it_stays_wide_and_says_so(small, caplog):
    scattered = AUX[np.random.default_rng(0).permutation(len(AUX))]
    posterior = qvirl.fit_qvirl(DEMOS, scattered, **BOX, **small)
    assert "posterior is its prior" in caplog.text
    assert posterior.diagnostics["posterior_to_prior_sd"] == pytest.approx(1, abs=0.15)
    assert posterior.prefers(DEMOS, TEST) == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_valuewalk_agrees(posterior, small):
    sampled = qvirl.fit_valuewalk(
        DEMOS, AUX, **BOX, features=small["features"], model=small["model"]
    )
    ours, theirs = (each.summary() for each in (posterior, sampled))
    assert ours.index[0] == theirs.index[0]
    assert (ours["probability"] - theirs["probability"]).abs().max() < 0.15
    ours, theirs = (each.reward(TEST.observations, TEST.actions) for each in (posterior, sampled))
    assert np.std(ours.mean - theirs.mean) < 0.15 * theirs.mean.std()


def test_a_fit_gathers_its_own_episodes_and_never_reads_the_reward(small, tmp_path):
    Cart.steps = 0
    qvirl.fit_qvirl(DEMOS, env=Cart, practice=qvirl.Practice(1900), **small).save(tmp_path)
    assert Cart.steps == 1900
    posterior = qvirl.load(tmp_path)
    assert posterior.diagnostics["comparisons"] > 0
    assert posterior.units.box.tolist() == [[-1, -1], [1, 1]]
    assert agreement(posterior) > 0.8


@pytest.mark.slow
def test_practice_runs_to_a_saved_posterior_with_one_apprentice_for_both_engines(small, tmp_path):
    learner = replace(LEARNERS["sac"], actor_width=16, critic_width=16)
    practice, Cart.steps = qvirl.Practice(3000, learner, episode_length=LENGTH), 0
    fitted = qvirl.fit_qvirl(DEMOS, env=Cart, practice=practice, **small)
    assert Cart.steps == 3000
    assert agreement(fitted) > 0.8
    fitted.save(tmp_path)
    actions = qvirl.load(tmp_path).act(DEMOS.observations)
    np.testing.assert_array_equal(actions, fitted.act(DEMOS.observations))
    assert actions.mean() > 0.7
    shared = {name: small[name] for name in ("features", "model")}
    sampled = qvirl.fit_valuewalk(DEMOS, env=Cart, practice=practice, **shared)
    np.testing.assert_array_equal(actions, sampled.act(DEMOS.observations))


def test_a_killed_fit_is_resumed_only_with_the_same_prior(small, tmp_path):
    def kill(phase, *_):
        if phase == "practice":
            raise KeyboardInterrupt

    options = small | {"practice": qvirl.Practice(200), "progress": kill, "checkpoint": tmp_path}
    for terms in 3, 3, None:
        with pytest.raises(KeyboardInterrupt):
            qvirl.fit_qvirl(DEMOS, env=Cart, prior=qvirl.SparsePrior(terms), **options)
    assert len(list(tmp_path.iterdir())) == 2
