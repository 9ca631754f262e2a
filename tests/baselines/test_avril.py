from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import qvirl
from baselines.avril.free_form import FreeFormModel
from baselines.avril.method import AVRIL, AVRILDDPG
from baselines.avril.objective import Steps, implied_rewards, reward_losses
from baselines.avril.q_models import DiscreteModel
from baselines.avril.selection import Trial, best_decay, strongest_harmless
from baselines.avril.spikes import CLIP_SPIKES
from baselines.contract import Task
from qvirl.data.units import Units
from qvirl.storage import load_model, save_model
from qvirl.support.networks import MLP
from qvirl.support.progress import silent

FEATURES = qvirl.Features(hidden=(32, 32))
SETTINGS = "avril", FEATURES, None, 0.9, (0.3,), (1.0,), 1500, 64, 0.01
QUADRATIC, FREE_FORM = AVRIL(*SETTINGS, "saturating"), AVRILDDPG(*SETTINGS, 12)


def task(demos, bounds=(-1, 1), aux=None, action_count=None):
    return Task(demos, bounds, None, lambda: aux, 0, silent, None, action_count)


def test_implied_rewards_by_hand():
    # Q(s, a) is s for action 0, and 2 s for action 1.
    q = DiscreteModel(MLP((jnp.array([[2.0, 4.0]]),), (jnp.zeros(2),), "elu"), beta=2.0)
    states = np.array([[1.0], [2], [3], [7]])
    first = np.tile([1, 0], (4, 1))
    demos = qvirl.Transitions(states, first, states + 1, [0, 0, 0, 1], [0, 0, 1, 0])
    aux = qvirl.Transitions([[8.0], [9]], first[:2], [[9.0], [10]])
    rewards = implied_rewards(q, Steps.of(demos, aux, 0.5))
    # The expert's next action twice, the best at a time limit, none at the end, and then the best.
    assert rewards.tolist() == [1 - 1, 2 - 1.5, 3 - 4, 7, 8 - 9, 9 - 10]


def test_the_reward_terms_against_quadrature():
    q, prior = stats.norm(0.7, 0.4), stats.norm()
    kl = integrate.quad(lambda r: q.pdf(r) * (q.logpdf(r) - prior.logpdf(r)), -5, 5)[0]
    assert float(reward_losses(0.7, 0.4, 1.5, 0.3)) == pytest.approx(kl - 0.3 * q.logpdf(1.5), 1e-5)


def test_the_sampled_policy_against_quadrature():
    model = FreeFormModel.init(jax.random.key(3), (1, 1), FEATURES, 1.0, 12)
    model = eqx.tree_at(lambda m: m.critic.action_weights, model, 4 * model.critic.action_weights)
    grid, state = np.linspace(-1, 1, 4001), np.ones((1, 1), np.float32)
    energies = 2 * np.asarray(model.values(state, grid[:, None, None]))[:, 0]
    measure = np.full(len(grid), grid[1] - grid[0])
    measure[[0, -1]] = np.exp(model.log_atoms[0])
    log_normaliser = special.logsumexp(energies, b=measure)
    masses = measure * np.exp(energies - log_normaliser)
    assert np.ptp(energies) > 2

    nothing = qvirl.Transitions(state, state, state)[:0]
    units = Units.from_data(nothing, nothing, (0, 4))
    predicted, actions = model.boltzmann(np.ones((100, 1)), 2.0, units), 2 + 2 * grid
    for row, log_measure in (1000, -np.log(2)), (-1, np.log(measure[-1])):
        expected = energies[row] - log_normaliser + log_measure
        found = predicted.log_prob(np.full((100, 1), actions[row]))
        assert found.mean() == pytest.approx(expected, abs=0.02)
    mean = masses @ actions
    moments = mean, masses @ (actions - mean) ** 2
    assert np.mean(predicted.moments(), axis=(1, 2)) == pytest.approx(moments, abs=0.02)
    quartiles = actions[np.searchsorted(masses.cumsum(), [0.25, 0.75])]
    assert np.mean(predicted.interval(0.5), axis=(1, 2)) == pytest.approx(quartiles, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("method", [QUADRATIC, FREE_FORM], ids=["quadratic", "free_form"])
def test_it_recovers_a_saturating_expert_and_survives_saving(method, steering, tmp_path):
    posterior = method.fit(task(steering(800, 0.2), aux=steering(400, 0.6, seed=1)))
    save_model(posterior, tmp_path)
    loaded, test = load_model(tmp_path), steering(500, 0.2, seed=2)
    best = -0.8 * test.observations
    assert abs(loaded.act(test.observations) - best.clip(-1, 1)).mean() < 0.06
    truth = np.where(
        abs(test.actions) == 1,
        stats.norm.logcdf((test.actions * best - 1) / 0.2),
        stats.norm.logpdf(test.actions, best, 0.2),
    )
    found = loaded.expert_action(test.observations).log_prob(test.actions)
    assert found.mean() == pytest.approx(truth.sum(1).mean(), abs=0.2)
    rewards = [p.reward(test.observations, test.actions).mean for p in (loaded, posterior)]
    np.testing.assert_array_equal(*rewards)
    wrong = loaded.reward(test.observations, -test.actions).mean
    assert (wrong < rewards[0]).mean() > 0.8


@pytest.mark.slow
def test_on_a_bandit_it_finds_the_objectives_own_optimum():
    actions, state = np.repeat([0, 1], [800, 200]), np.zeros((1000, 1))
    actions = np.random.default_rng(0).permutation(actions)
    demos = qvirl.Transitions(state, actions, state, np.ones(1000))
    method = replace(QUADRATIC, beta=2.0, constraints=0.5, decays=1e-3, steps=3000, batch_size=256)
    posterior = method.fit(task(demos, None, action_count=2))

    def objective(x):
        q, mean, sd = x[:2], x[2:4], np.exp(x[4:])
        kl = (sd**2 + mean**2 - 1) / 2 - np.log(sd)
        each = kl - 0.5 * stats.norm.logpdf(q, mean, sd) - special.log_softmax(2 * q)
        return each @ [0.8, 0.2]

    exact = optimize.minimize(objective, np.zeros(6)).x
    reward = posterior.reward(state[:2], [0, 1])
    assert [*reward.mean, *reward.sd] == pytest.approx([*exact[2:4], *np.exp(exact[4:])], abs=0.02)
    assert posterior.act(state[0]) == 0
    assert posterior.expert_action(state[:1]).probabilities[0, 0] == pytest.approx(0.8, abs=0.05)


def scored(score):
    noise = np.resize([-0.5, 0.5], 100) * (score != 0)
    return Trial(None, score + noise, 1.0)


@pytest.mark.parametrize(
    ("scores", "chosen"), [({0.1: 0.2, 0.5: -0.05, 1: -0.3}, 0.5), ({0.1: -2, 0.5: -1, 1: -3}, 0.5)]
)
def test_lambda_is_the_largest_that_does_no_harm_or_else_the_best(scores, chosen):
    assert strongest_harmless(list(scores), scored(0), lambda c: scored(scores[c]))[0] == chosen


def test_the_best_decay_is_found_beyond_a_dip():
    scores = {0.2: -1.4, 1: -1.9, 5: -1.6, 25: -1.3, 125: 0, 625: -3.3}
    assert best_decay(list(scores), lambda decay: scored(scores[decay]))[0] == 125


@pytest.mark.parametrize("outlier", [-1e4, 1e4, np.nan])
def test_one_far_step_does_not_excuse_a_worse_trial(outlier):
    worse = scored(-1)
    worse.log_likelihoods[0] = outlier
    assert worse.is_worse_than(scored(0))


def test_only_a_spike_is_clipped():
    usual = jnp.float32(5)
    ordinary, after = CLIP_SPIKES.update(jnp.array([9.0, 12.0]), usual)
    assert (ordinary.tolist(), float(after)) == ([9, 12], 6)
    spike, after = CLIP_SPIKES.update(jnp.array([3e12, 4e12]), usual)
    assert [*spike, after] == pytest.approx([30, 40, 9.5])


@pytest.mark.slow
@pytest.mark.parametrize("method", [QUADRATIC, FREE_FORM], ids=["quadratic", "free_form"])
def test_a_few_far_auxiliary_steps_do_not_spoil_the_policy(method):
    rng = np.random.default_rng(0)
    states = rng.normal(size=(4400, 40))
    actions = 0.5 * np.tanh(states[:, :1]) + rng.normal(0, 0.05, (4400, 1))
    # As contact forces are in a fall: each of these coordinates is far out in just one step.
    for row, columns in enumerate(np.split(np.arange(1, 40), 3)):
        states[-1 - row, columns] = 1e4
    steps = qvirl.Transitions(states, actions, 0.9 * states)
    posterior = replace(method, decays=(25.0,)).fit(task(steps[:400], aux=steps[400:]))
    fresh = rng.normal(size=(200, 40))
    assert np.abs(posterior.act(fresh) - 0.5 * np.tanh(fresh[:, :1])).mean() < 0.1
    assert np.isfinite(posterior.reward(states, actions).sd).all()


def test_bad_input_is_named(steering):
    with pytest.raises(qvirl.InputError, match="needs bounded continuous actions"):
        FREE_FORM.fit(task(steering(50, 0.1), None))
    with pytest.raises(qvirl.InputError, match="at least 5 transitions"):
        QUADRATIC.fit(task(steering(4, 0.1)))
    for candidates in [], [0.1, -1], "high":
        with pytest.raises(qvirl.InputError, match="constraints must be a positive number"):
            replace(QUADRATIC, constraints=candidates)
