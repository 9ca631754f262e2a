from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from qvirl import InputError, Practice, Transitions
from qvirl.data.units import encode_actions
from qvirl.practice.gather import gather
from qvirl.practice.inputs import Inputs
from qvirl.practice.reward import DenseReward
from qvirl.practice.rollouts import Collector, no_reward, opened
from qvirl.practice.settings import LEARNERS
from qvirl.storage import load_model, save_model


class Unreadable:
    def __getattr__(self, name):
        raise AssertionError("the reward or the info was read")


class Line(gym.Env):
    """A point near 100 that an action in [0, 4] moves by up to 0.2. It counts its steps."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Box(0, 4, (1,))
    goal, steps = np.inf, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.time = self.np_random.uniform(-1, 1, 1), 0
        return 100 + self.x, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.x, self.time = np.clip(self.x + 0.1 * (action - 2), -3, 3), self.time + 1
        Line.steps += 1
        return 100 + self.x, Unreadable(), self.x[0] > self.goal, self.time == 50, Unreadable()


class LineWithGoal(Line):
    goal = 2.0


def hold(position):
    return lambda observations: np.clip(2 + 4 * (100 + position - observations), 0, 4)


def play(make_env, policy, steps):
    with opened(make_env, 1) as envs:
        return Collector(envs, np.asarray, 99, no_reward).episodes(policy, steps)


def leftwards(kinds, rng):
    return lambda observations, actions: (100 - observations[:, 0]) / 3


SMALL = Practice(
    6000, replace(LEARNERS["sac"], actor_width=16, critic_width=32, gamma=0.9), episode_length=50
)


def gathered(start, settings=SMALL, make_env=Line, expert=None, draw=leftwards, **others):
    demos = play(make_env, expert or hold(1), 300)
    units = encode_actions(demos, demos[:0], (0, 4), None)[2]
    Line.steps = 0
    return gather(make_env, demos, units, start, draw, settings, 0, **others)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["sac", "naf"])
def test_the_reward_alone_teaches_a_poor_clone_to_do_as_the_expert_does(
    learner, tmp_path, monkeypatch
):
    monkeypatch.setattr("qvirl.practice.imitation.DISTILLING_RATE", 0.0)
    chosen = (
        SMALL.learner
        if learner == "sac"
        else replace(LEARNERS["naf"], width=32, actor_width=16, gamma=0.9)
    )
    settings = replace(SMALL, steps=10_000, learner=chosen, kinds=["practice"], cloning_weight=0)
    save_model(gathered(hold(-1), settings).apprentice, tmp_path)
    apprentice = load_model(tmp_path)
    assert play(Line, apprentice.act, 50).observations[-10:, 0] == pytest.approx(101, abs=0.3)
    assert apprentice.act([101.0]).shape == (1,)


@pytest.mark.slow
def test_the_budget_is_spent_exactly_and_the_draws_are_exploited(monkeypatch):
    monkeypatch.setattr("qvirl.practice.gather.DRAW_STEPS", 800)
    seen, reports = [], []

    def draw(kinds, rng):
        seen.append(len(kinds))
        return leftwards(kinds, rng)

    result = gathered(hold(1), draw=draw, progress=lambda *report: reports.append(report[1:3]))
    sizes = {kind: len(steps) for kind, steps in result.kinds.items()}
    assert sizes == SMALL.budgets(True)
    assert sum(sizes.values()) == Line.steps == 6000
    assert seen == [2, 4]
    assert reports == sorted(reports)
    assert reports[-1] == (6000, 6000)
    for steps in result.kinds.values():
        assert steps.rewards is None
        assert all(episode.truncated[-1] for episode in steps.episodes())
        moves = (steps.next_observations - steps.observations)[
            abs(steps.next_observations - 100) < 2.9
        ]
        assert moves == pytest.approx(
            0.1 * (steps.actions[abs(steps.next_observations - 100) < 2.9] - 2), abs=1e-4
        )
    # The expert goes right, and the draws pay for going left.
    assert result.kinds["draws"].actions.mean() < 2 < result.kinds["practice"].actions.mean()


@pytest.mark.slow
def test_the_clone_stays_if_practice_makes_it_worse(monkeypatch):
    # The learner is paid for the opposite of what the trial judges.
    monkeypatch.setattr(DenseReward, "__call__", lambda self, steps: 1 - self.of_steps(steps))
    settings = replace(SMALL, kinds=["practice"], cloning_weight=0)
    assert gathered(hold(1), settings).apprentice is None


@pytest.mark.slow
def test_an_expert_that_ends_its_episodes_at_a_goal_is_followed_there():
    settings = replace(SMALL, kinds=["practice"], cloning_weight=0)
    result = gathered(hold(1.5), settings, LineWithGoal, expert=hold(2.5))
    assert play(LineWithGoal, result.apprentice.act, 300).terminated.sum() >= 12


@pytest.mark.slow
@pytest.mark.parametrize("killed_at", [3000, 5500])
def test_a_killed_call_carries_on_and_ends_as_an_unbroken_one(tmp_path, killed_at):
    def kill(phase, step, total, metrics):
        if step > killed_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gathered(hold(0), progress=kill, checkpoint=tmp_path)
    resumed = gathered(hold(0), checkpoint=tmp_path)
    assert Line.steps < 6000 - killed_at + 600
    unbroken = gathered(hold(0))
    for kind, steps in unbroken.kinds.items():
        assert (resumed.kinds[kind].inputs == steps.inputs).all(), kind
    assert resumed.apprentice.act([100.0]) == unbroken.apprentice.act([100.0])
    assert not list(tmp_path.iterdir())


def test_a_tiny_budget_goes_to_perturbed_clones():
    result = gathered(hold(1), Practice(160), draw=None)
    assert (list(result.kinds), result.apprentice, Line.steps) == (["perturbed"], None, 160)
    assert len(result.kinds["perturbed"]) == 160
    assert gathered(hold(1), Practice(0)).kinds == {}


def test_a_perturbation_lasts_for_an_episode():
    steps = gathered(lambda s: np.full((len(s), 1), 3.0), Practice(4000, kinds=["perturbed"]))
    actions = np.array([episode.actions[:, 0] for episode in steps.kinds["perturbed"].episodes()])
    assert actions.mean(1).std() > 3 * actions.std(1).mean()


def test_discrete_actions_get_perturbed_clones_alone():
    def make_env():
        return gym.make("Acrobot-v1")

    demos = Transitions(np.eye(6), np.zeros(6), np.eye(6))
    units = encode_actions(demos, demos[:0], None, 3)[2]
    result = gather(
        make_env, demos, units, lambda s: np.zeros(len(s), int), None, Practice(3200), 0
    )
    assert (list(result.kinds), result.apprentice) == (["perturbed"], None)
    assert len(result.kinds["perturbed"]) == 3200
    shares = np.array(
        [[(e.actions == a).mean() for a in range(3)] for e in result.kinds["perturbed"].episodes()]
    )
    assert shares.sum(1) == pytest.approx(1)
    assert shares[:, 0].max() > 0.9
    assert shares[:, 1:].max() > 0.4


def test_constants_and_unforeseen_spikes_are_no_inputs():
    rng, count = np.random.default_rng(0), 2001
    wander = np.cumsum(rng.normal(size=count))
    spikes, cue = 1e3 * (rng.random(count) < 0.05), rng.normal(size=count)
    rare_but_lasting = np.arange(count) % 500 < 40
    states = np.column_stack([np.full(count, 0.1), wander, spikes, cue, rare_but_lasting])
    steps = Transitions(states[:-1], rng.normal(size=count - 1), states[1:])
    inputs = Inputs.of(steps[:100], steps, rng)
    assert inputs.columns.tolist() == [1, 3, 4]
    assert inputs(np.full((1, 5), 1e9)).tolist() == [[10, 10, 10]]


def test_an_ending_is_worth_nothing_unless_the_expert_seeks_it():
    own = play(LineWithGoal, lambda s: np.full((1, 1), 2.6), 500)
    assert own.terminated.any()
    for expert, sought in (hold(1), False), (hold(2.5), True):
        demos = play(LineWithGoal, expert, 300)
        inputs = Inputs.of(demos, own, np.random.default_rng(0))
        reward = DenseReward.fit(demos, own, inputs, gamma=0.9, episode_length=50)
        assert reward.score(demos, 50) > reward.score(own, 50)
        if sought:
            assert reward(demos)[demos.terminated].min() > 0.8 * 0.9 / (1 - 0.9)
        else:
            assert (reward(own) == reward.of_steps(own)).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": -1}, "steps must be a whole number"),
        ({"learner": "ppo"}, "learner must be one of sac, naf"),
        ({"kinds": ["practise"]}, "must be one of practice, perturbed, draws"),
        ({"kinds": ["draws"]}, "kinds must include practice or perturbed"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Practice(**settings)
