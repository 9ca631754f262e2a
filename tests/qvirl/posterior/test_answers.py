"""Words, plots, quick queries and the wrapper, on posteriors whose weights are set by hand."""

import pickle
from dataclasses import replace

import gymnasium as gym
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from matplotlib.figure import Figure

import qvirl
from qvirl.cloning.actor import ClonedActor
from qvirl.posterior import slices
from qvirl.posterior.reward import RewardPosterior
from qvirl.posterior.weights import GaussianWeights
from qvirl.reward.basis import KernelFeatures, RewardBasis

NAMES = "<b>cos</b>", "$\\sin", "speed"


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(601, 3))
    actions = rng.uniform(-2, 2, (600, 1))
    steps = qvirl.Transitions(states[:-1], actions, states[1:], observation_names=NAMES)
    model = qvirl.ModelSettings(bellman=False, cloning=qvirl.Cloning(20, folds=2, decays=(0.1,)))
    return qvirl.fit_qvirl(steps[:100], steps[100:], action_bounds=(-2, 2), model=model)


def with_weights(posterior, weights, sd=0.01):
    """With these weights on its standardised terms, and no smooth part."""
    basis = replace(posterior.rewards.basis, smooth=None)
    mean = np.array([weights.get(name, 0.0) for name in basis.named.names])
    rewards = RewardPosterior(basis, GaussianWeights(mean, sd * np.eye(len(mean))))
    return replace(posterior, rewards=rewards, diagnostics=rewards.narrowing())


def with_features(posterior, mean):
    prior = qvirl.FeaturePrior(lambda s, a: s, NAMES).sized_for(np.eye(4), 3)
    basis = RewardBasis(3, posterior.rewards.basis.inputs, prior, None)
    weights = GaussianWeights(np.array(mean, float), 0.1 * np.eye(3))
    return replace(posterior, rewards=RewardPosterior(basis, weights))


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ({"speed": 1}, "More speed, with probability 1.00"),
        ({"speed": -1}, "Less speed"),
        ({"speed": 3, "speed^2": -0.3}, "More speed"),
        ({"speed^2": 1}, "To hold speed away from"),
        ({"speed": 1, "alive": 1}, "To stay alive"),
    ],
)
def test_the_words_give_the_rewards_shape(fitted, weights, words):
    text = with_weights(fitted, weights).describe()
    assert words in text
    assert "action 0" not in text
    assert "near its prior" not in text


def test_a_linear_and_a_squared_term_together_name_a_target(fitted):
    posterior = with_weights(fitted, {"speed": 0.7, "speed^2": -1})
    terms = posterior.rewards.basis.named.features
    said = float(posterior.describe().split("To hold speed near ")[1].split(",")[0])
    assert said == pytest.approx(terms.centre[2] + 0.7 * terms.spread[2], abs=0.12)


@pytest.mark.parametrize(
    ("diagnostics", "caution"),
    [
        ({"draw_agreement": 0.1, "posterior_to_prior_sd": 0.9}, "near its prior"),
        ({"comparisons": 0}, "No auxiliary episodes"),
        ({"posterior_peaks": 2}, "has 2 peaks"),
        ({"two_peak_evidence": 5}, "components=2"),
    ],
)
def test_each_reason_for_distrust_is_given_only_when_it_holds(fitted, diagnostics, caution):
    sure = with_weights(fitted, {"speed": 1})
    assert caution not in sure.describe()
    assert caution in replace(sure, diagnostics=diagnostics).describe()


def test_a_large_smooth_part_is_a_reason_too(fitted):
    basis = fitted.rewards.basis
    mean = 1.0 * (np.arange(len(basis.inclusions)) >= basis.named_count)
    rewards = RewardPosterior(basis, GaussianWeights(mean, 0.01 * np.eye(len(mean))))
    assert "smooth part outweighs" in replace(fitted, rewards=rewards).describe()


def test_own_features_are_listed_and_stay_text(fitted):
    posterior = with_features(fitted, [2, -1, 0])
    lines = posterior.describe().splitlines()
    assert lines[1] == "  <b>cos</b>: 2 (1.84 to 2.16), rewarded"
    assert lines[2].endswith("penalised")
    assert lines[3].endswith("sign unclear")
    assert "<b>" not in posterior._repr_html_()
    assert "&lt;b&gt;cos" in posterior._repr_html_()
    assert len(repr(posterior)) < 80


def test_the_plots_show_the_posterior_and_the_truth(fitted):
    posterior, figure = with_features(fitted, [2, -1, 0]), Figure()
    terms, curve, surface = figure.subplots(3)
    posterior.plot_terms(terms, truth={NAMES[0]: 1.9})
    assert [label.get_text() for label in terms.get_yticklabels()] == list(NAMES)
    np.testing.assert_allclose(terms.lines[1].get_xdata(), [2, -1, 0])
    np.testing.assert_allclose(terms.lines[2].get_xdata(), [1.9, np.nan, np.nan])
    posterior.plot_curve(NAMES[1], curve, truth=lambda s, a: 3 * s[:, 1])
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in curve.lines]
    np.testing.assert_allclose(slopes, [-1, 3])
    posterior.plot_map(0, NAMES[1], surface, show="sd")
    figure.draw_without_rendering()  # As mathematics, the second name would not parse.

    table = slices.map_table(posterior, 0, 1)
    x, y = (table[name] - table[name].mean() for name in "xy")
    np.testing.assert_allclose(table["mean"], 2 * x - y, atol=1e-9)
    np.testing.assert_allclose(table["sd"], 0.1 * np.hypot(x, y), atol=1e-9)
    with pytest.raises(qvirl.InputError, match="no coordinate 'height'"):
        posterior.plot_curve("height", curve)


def test_quick_queries_equal_the_models_own(fitted):
    z, rewards = np.random.default_rng(1).uniform(-2, 2, (300, 4)), fitted.rewards
    expected = rewards.basis.at(z) @ np.append(rewards.weights.mean, 1)
    np.testing.assert_allclose(fitted.reward(z[:, :3], z[:, 3:]).mean, expected, atol=1e-9)
    single = fitted.reward(z[5, :3], z[5, 3:])
    assert (single.mean, single.sd) == pytest.approx((expected[5], rewards(z).sd[5]))
    located = fitted.q.q_process.location(fitted.units.model_observations(z[:, :3]))
    np.testing.assert_allclose(fitted.act(z[:, :3]), fitted.units.user_actions(located), atol=1e-5)


def test_a_drawn_function_is_the_same_on_one_step_as_in_a_batch(fitted):
    z = np.random.default_rng(1).uniform(-2, 2, (300, 4))
    draws = np.array([fitted.rewards.draw(np.random.default_rng(i))(z) for i in range(2)])
    again = fitted.rewards.draw(np.random.default_rng(0))
    assert again(z[200:201])[0] == pytest.approx(draws[0, 200], abs=1e-6)
    assert abs(draws[0] - draws[1]).mean() > 0.01


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("kind", ["default", "features", "rbf", "own kernel"])
def test_the_quick_variance_is_the_diagonal_of_the_covariance(fitted, kind, rows):
    rng, basis = np.random.default_rng(1), fitted.rewards.basis
    kernels = {"rbf": qvirl.RBFKernel(2.0, 0.7), "own kernel": lambda x, y: (1 + x @ y.T) ** 2}
    if kind in kernels:
        smooth = KernelFeatures.of(qvirl.GPPrior(kernel=kernels[kind]), basis.inputs[:30], 5, 0.5)
        basis = replace(basis, named=None, smooth=smooth)
    elif kind == "features":
        basis = with_features(fitted, [2, -1, 0]).rewards.basis.scaled(3.0, 1.0)
    z, scale = rng.uniform(-2, 2, (rows, 4)), rng.normal(size=(len(basis.inclusions), 4))
    features = basis.at(z)[:, :-1]
    covariance = features @ scale @ scale.T @ features.T
    if basis.smooth is not None:
        covariance += basis.smooth.left_out_covariance(z, features[:, basis.named_count :])
    rewards = RewardPosterior(basis, GaussianWeights(scale[:, 0], scale))
    np.testing.assert_allclose(rewards(z).variance, np.diag(covariance), rtol=1e-6)


@pytest.fixture(scope="module")
def cloning(fitted):
    """The clone is the apprentice wherever practice has not beaten it."""
    return replace(fitted, apprentice=ClonedActor(fitted.units, fitted.q.q_process.basis.network))


def test_the_clones_quick_actions_equal_its_own(cloning):
    states = np.random.default_rng(1).normal(size=(200, 3))
    expected = cloning.apprentice.act(states)
    np.testing.assert_allclose(cloning.act(states), expected, atol=1e-5)
    np.testing.assert_allclose(cloning.act(states[7]), expected[7], atol=1e-5)


@pytest.mark.parametrize("which", ["fitted", "cloning"])
def test_a_new_batch_size_compiles_nothing(which, request, caplog):
    posterior = request.getfixturevalue(which)
    for count in 1, 2:
        posterior.act(np.zeros((count, 3)))
    with jax.log_compiles():
        for count in 0, 7, 128, 300:
            assert posterior.act(np.zeros((count, 3))).shape == (count, 1)
            assert posterior.reward(np.zeros((count, 3)), np.zeros((count, 1))).sd.shape == (count,)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(0)
    assert "Compiling" in caplog.text


def test_a_posterior_that_has_answered_can_go_to_another_process(fitted):
    step = np.ones(3), np.ones(1)
    before = fitted.act(step[0]), fitted.reward(*step).mean
    copy = pickle.loads(pickle.dumps(fitted))
    assert (copy.act(step[0]), copy.reward(*step).mean) == before


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", [{}, {"risk_aversion": 1.0}, {"sample": True}])
def test_the_wrapper_passes_gymnasiums_checker(fitted, options):
    env = qvirl.LearnedReward(gym.make("Pendulum-v1"), fitted, **options)
    check_env(env, skip_render_check=True)


@pytest.mark.parametrize("aversion", [0.0, 2.0])
def test_a_step_earns_the_reward_of_the_observation_before_it(fitted, aversion):
    env = qvirl.LearnedReward(gym.make("Pendulum-v1"), fitted, risk_aversion=aversion)
    plain, (observation, _), action = gym.make("Pendulum-v1"), env.reset(seed=3), np.ones(1)
    plain.reset(seed=3)
    for _ in range(3):
        belief = fitted.reward(observation, action)
        observation, reward, _, _, info = env.step(action)
        assert reward == pytest.approx(belief.mean - aversion * belief.sd)
        assert info["original_reward"] == plain.step(action)[1]


def test_each_episode_has_one_draw_of_the_reward(fitted):
    posterior = with_features(fitted, [2, -1, 0])
    env, draws = qvirl.LearnedReward(gym.make("Pendulum-v1"), posterior, sample=True), []
    for episode in range(60):
        states, rewards = [env.reset(seed=None if episode else 0)[0]], []
        for _ in range(8):
            state, reward, *_ = env.step(np.ones(1))
            states, rewards = [*states, state], [*rewards, reward]
        weights, residual, *_ = np.linalg.lstsq(np.array(states[:-1], float), rewards)
        assert residual < 1e-12
        draws.append(weights)
    np.testing.assert_allclose(np.mean(draws, 0), [2, -1, 0], atol=0.05)
    np.testing.assert_allclose(np.std(draws, 0), 0.1, rtol=0.3)


def test_the_wrapper_refuses_another_task(fitted):
    with pytest.raises(qvirl.InputError, match="have 3 entries"):
        qvirl.LearnedReward(gym.make("CartPole-v1"), fitted)
