from dataclasses import replace

import gymnasium as gym
import jax
import numpy as np
import pytest
import safetensors.numpy

from baselines.agents.ddpg import DDPG
from qvirl import DivergenceError, InputError
from qvirl.practice.actors import in_numpy
from qvirl.practice.naf import NAF
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.sac import SAC
from qvirl.practice.snapshots import Snapshots
from qvirl.practice.standardised import Moments
from qvirl.practice.training import Training
from qvirl.support.networks import MLP

LEARNERS = {
    "sac": SAC(32, 32, 3e-3, 0.99, 0.05, layer_norm=True),
    "ddpg": DDPG(False, 32, 32, False, 3e-3, 0.99, 0.05, 0.2),
    "td3": DDPG(True, 32, 32, True, 3e-3, 0.99, 0.05, 0.2),
    "naf": NAF(32, True, 3e-3, 0.99, 0.05, 0.2),
}


def agent_of(learner, **settings):
    agent = OffPolicyAgent("test", learner, 3000, 200, 64, 50, 9999, 1000, standardise=True)
    return replace(agent, **{"settling_share": 0.3} | settings)


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNERS)
def test_each_learns_a_delayed_reward_in_the_tasks_own_units(delayed, name):
    checkpoints = []
    outcome = agent_of(LEARNERS[name]).train(Training(delayed, 0, checkpoint=checkpoints.append))
    assert outcome.actor.act(delayed.start)[0, 0] == pytest.approx(3, abs=0.15)
    assert len(checkpoints) == 3


@pytest.mark.slow
def test_a_given_reward_replaces_the_tasks(delayed):
    training = Training(delayed, 0, lambda steps: -((steps.actions[:, 0] - 1) ** 2))
    actor = agent_of(LEARNERS["naf"]).train(training).actor
    assert actor.act(delayed.start)[0, 0] == pytest.approx(1, abs=0.15)


@pytest.mark.slow
def test_unobserved_coordinates_do_not_move_the_policy():
    actor = replace(SMALL, steps=200, observed=2).train(Training(pendulum, 0)).actor
    actions = actor.act(np.vstack([np.zeros(3), np.eye(3)]))[:, 0]
    assert (actions[1:] == actions[0]).tolist() == [False, False, True]


@pytest.mark.slow
def test_divergence_names_the_quantity_and_the_step(delayed):
    with pytest.raises(DivergenceError, match=r"_loss is (nan|inf|-inf) at step \d+"):
        agent_of(SAC(32, 32, 1000, 0.99, 0.05)).train(Training(delayed, 0))


@pytest.mark.parametrize("activation", ["relu", "normed_relu"])
def test_a_network_gives_the_same_in_numpy(activation):
    network = MLP.init(jax.random.key(0), (3, 8, 8, 2), activation)
    inputs = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    np.testing.assert_allclose(in_numpy(network)(inputs), network(inputs), atol=1e-5)


def test_the_rates_fall_to_zero_over_the_settling_share():
    schedule = agent_of(LEARNERS["naf"], steps=1000, settling_share=0.2).schedule
    assert [schedule(step) for step in (0, 801, 901, 1001)] == [1, 1, 0.5, 0]
    assert agent_of(LEARNERS["naf"], settling_share=0).schedule(3000) == 1


def test_moments_are_those_of_all_batches_so_far():
    batches = np.random.default_rng(0).normal(size=(5, 20, 2)) + np.arange(5)[:, None, None]
    moments = Moments.start(2)
    for batch in batches:
        moments = moments.including(batch)
    np.testing.assert_allclose(moments.mean, batches.mean((0, 1)), rtol=1e-5)
    np.testing.assert_allclose(moments.variance, batches.var((0, 1)), rtol=1e-5)


SMALL = agent_of(
    DDPG(False, 8, 8, False, 1e-3, 0.9, 0.05, 0.2),
    steps=1000,
    buffer_size=330,
    checkpoint_every=200,
    n_step=3,
    refill_steps=150,
)


def pendulum():
    # Snapshots then fall in the middle of episodes.
    return gym.make("Pendulum-v1", max_episode_steps=70)


def interrupted(folder, agent=SMALL):
    def progress(phase, step, total, metrics):
        if step > 620:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        agent.train(Training(pendulum, 0, progress=progress, snapshots=Snapshots(folder)))


def history(agent, snapshots):
    rows = {}
    training = Training(
        pendulum, 0, None, lambda _, step, total, row: rows.update({step: row | {"seconds": 0}})
    )
    return agent.train(replace(training, snapshots=snapshots)), rows


@pytest.mark.slow
@pytest.mark.parametrize("envs", [1, 3])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, envs):
    agent = replace(SMALL, envs=envs)
    interrupted(tmp_path, agent)
    assert sorted(path.stem for path in tmp_path.glob("replay*")) == [
        "replay-200-400",
        "replay-400-600",
    ]
    (resumed, curve), (unbroken, rows) = history(agent, Snapshots(tmp_path)), history(agent, None)
    assert curve == rows
    jax.tree.map(np.testing.assert_array_equal, resumed.state, unbroken.state)
    assert [path.name for path in tmp_path.iterdir()] == ["weights.safetensors"]


@pytest.mark.slow
def test_from_weights_alone_the_buffer_is_refilled_before_any_update(tmp_path):
    interrupted(tmp_path / "old")
    Snapshots(tmp_path / "old").drop_replay()
    outcome, rows = history(SMALL, Snapshots(tmp_path / "new", origin=tmp_path / "old"))
    assert [step for step, row in rows.items() if "critic_loss" not in row] == [70, 140, 670]
    # The rounds that end at steps 200 to 600, and 750 to 1000.
    assert outcome.state.inner.updates == 50 * (9 + 6)


@pytest.mark.slow
def test_a_snapshot_that_does_not_fit_is_refused(tmp_path):
    history(replace(SMALL, steps=200), Snapshots(tmp_path))
    snapshots, path = Snapshots(tmp_path / "new", tmp_path), tmp_path / "weights.safetensors"
    with pytest.raises(InputError, match="another agent, or has other network sizes"):
        history(replace(SMALL, learner=LEARNERS["ddpg"]), snapshots)
    with pytest.raises(InputError, match="has taken 200 steps already"):
        history(replace(SMALL, steps=50), snapshots)
    with pytest.raises(InputError, match="its activation is relu, not normed_relu and relu"):
        history(replace(SMALL, learner=replace(SMALL.learner, layer_norm=True)), snapshots)
    with pytest.raises(InputError, match="too few to learn anything: updates start at step 350"):
        history(replace(SMALL, steps=300), snapshots)
    safetensors.numpy.save_file({}, path, {"format_version": "9"})
    with pytest.raises(InputError, match="has format 9"):
        history(SMALL, snapshots)
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(InputError, match="cannot resume"):
        history(SMALL, snapshots)
