import numpy as np
import pytest

from qvirl import Transitions
from qvirl.cloning.novelty import nearest_others, novelty
from qvirl.cloning.peaks import ALARM, two_peak_evidence
from qvirl.cloning.residuals import (
    MISFIT_OVER_VISIBLE,
    ErrorModel,
    Predictions,
    Symptoms,
    fit_error_model,
)
from qvirl.cloning.validation import assign_folds
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.data.units import Units


def regression(noise, degree, count, seed, wiggle=0.0):
    """Polynomials fitted to a line plus a sine: the error model, and the fit's true error."""
    rng = np.random.default_rng(seed)
    states = rng.uniform(-1, 1, (count, 1))
    best = 0.5 * states + wiggle * np.sin(states * [30, 40])
    actions = best + noise * rng.normal(size=best.shape)
    basis = np.linalg.qr(np.polynomial.legendre.legvander(states[:, 0], degree))[0]
    fitted, leverage = basis @ (basis.T @ actions), (basis**2).sum(1)
    left_out = actions + (fitted - actions) / (1 - leverage[:, None])
    predictions = Predictions(actions, left_out, fitted, nearest_others(states, 4))
    symptoms = Symptoms(np.ones(count), np.ones_like(best))
    return fit_error_model(predictions, symptoms, Form.UNBOUNDED), np.mean((fitted - best) ** 2)


def test_a_noisy_expert_whom_the_policy_can_express_leaves_little_misfit():
    errors, _ = regression(noise=0.2, degree=1, count=3000, seed=0)
    assert errors.noise == pytest.approx([0.04] * 2, rel=0.1)
    assert errors.noise_share > 0.95


def test_all_of_an_exact_experts_error_is_misfit():
    errors, true = regression(noise=0.0, degree=1, count=1000, seed=0, wiggle=0.1)
    assert errors.noise_share < 0.01
    # A sine has no tails, so the Gaussian that covers 90% of it is the narrower.
    assert errors.typical_misfit == pytest.approx([0.72 * true] * 2, rel=0.1)


def test_misfit_that_is_the_same_in_every_fold_is_found_beneath_noise():
    errors, true = regression(noise=0.1, degree=1, count=3000, seed=0, wiggle=0.07)
    assert errors.typical_misfit == pytest.approx([MISFIT_OVER_VISIBLE * true] * 2, rel=0.2)


def test_the_error_of_fitting_noise_is_found():
    fits = [regression(noise=0.1, degree=9, count=100, seed=seed) for seed in range(30)]
    found = np.mean([errors.typical_misfit for errors, _ in fits])
    assert 1 < found / np.mean([true for _, true in fits]) < 2.5


def test_noise_is_found_where_many_actions_are_clipped():
    rng = np.random.default_rng(0)
    best = rng.uniform(-1.5, 1.5, (3000, 2))
    predictions = Predictions(
        rng.normal(best, [0.1, 0.2]).clip(-1, 1), best, best, nearest_others(best, 4)
    )
    symptoms = Symptoms(rng.exponential(size=3000), rng.exponential(size=best.shape))
    errors = fit_error_model(predictions, symptoms, Form.SATURATING)
    assert np.sqrt(errors.noise) == pytest.approx([0.1, 0.2], rel=0.12)


@pytest.mark.parametrize("action", [[0.0, 1.0], [1.0, 1.0]])
def test_a_perfect_fit_and_always_saturated_dimensions_stay_finite(action):
    actions = np.tile(action, (20, 1))
    predictions = Predictions(actions, 2 * actions, 2 * actions, nearest_others(actions, 4))
    symptoms = Symptoms(np.full(20, 1e-7), np.zeros((20, 2)))
    errors = fit_error_model(predictions, symptoms, Form.SATURATING)
    assert ((errors.noise > 0) & (errors.noise < 1e-3)).all()
    assert np.isfinite(errors.misfit(symptoms)).all()


def test_an_error_model_saved_without_an_exponent_keeps_its_answers():
    saved = ErrorModel(np.ones(1), np.array([3.0]), 0.5, np.array([2.0]), 1.0)
    assert saved.misfit(Symptoms(np.ones(1), np.array([[12.0]]))) == pytest.approx(3 * 4**1.2)


def test_nearest_others_by_hand():
    states = np.array([[0.0], [1.0], [3.0], [7.0]])
    assert np.sort(nearest_others(states, 2)).tolist() == [[1, 2], [0, 2], [0, 1], [1, 2]]
    assert nearest_others(states[:2], 4).tolist() == [[1], [0]]
    assert nearest_others(states[:0], 1).shape == (0, 1)


def test_two_peaks_that_the_state_decides_raise_no_alarm():
    rng = np.random.default_rng(0)
    states = rng.uniform(-1, 1, (3000, 1))

    def evidence(sides):
        demos = Transitions(states, 0.4 * sides + 0.05 * rng.normal(size=states.shape), states)
        examples = Examples.of(demos, Units.from_data(demos, demos[:0], (-1, 1)))
        return two_peak_evidence(examples, Form.SATURATING, np.zeros_like(states))

    stripes = np.sign(np.sin(30 * states))
    assert evidence(stripes) < ALARM < evidence(rng.permutation(stripes))


def test_novelty_by_hand():
    correlation = 2 * np.exp(-1)
    states = np.array([[0.0], [1.0], [100.0]])
    assert novelty(states, np.zeros((2, 1))) == pytest.approx([0, 1 - correlation**2, 1], abs=1e-6)


@pytest.mark.parametrize(
    ("ends", "folds"),
    [
        ([0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 2, 2]),
        ([0, 1, 0, 1, 0], [0, 0, 1, 1, 2]),
        ([0] * 6, [0, 1, 2, 0, 1, 2]),
    ],
)
def test_whole_episodes_are_held_out_when_there_are_enough(ends, folds):
    still = np.zeros((len(ends), 1))
    episodes = Transitions(still, still, still, truncated=ends).episode_numbers()
    assert assign_folds(episodes, 3, np.arange(len(episodes))).tolist() == folds


def test_folds_that_disagree_about_a_resting_expert_raise_no_alarm():
    rng = np.random.default_rng(0)
    states = np.concatenate([rng.uniform(-1, 1, (200, 1)), np.full((1800, 1), 0.5)])
    demos = Transitions(states, 0 * states, states)
    examples = Examples.of(demos, Units.from_data(demos, demos[:0], (-1, 1)))
    by_fold = rng.choice([-0.01, 0.01], states.shape) + 0.001 * rng.normal(size=states.shape)
    assert two_peak_evidence(examples, Form.SATURATING, by_fold) < ALARM
