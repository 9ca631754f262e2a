import numpy as np
import pytest

from qvirl import Transitions
from qvirl.cloning.novelty import novelty
from qvirl.cloning.residuals import SEVERITY_EXPONENT, Symptoms, fit_error_model
from qvirl.cloning.validation import assign_folds


@pytest.mark.parametrize(("noise", "misfit"), [(0.04, 0.0), (0.02, 0.02), (0.0, 0.04)])
@pytest.mark.parametrize("censored", [False, True])
def test_noise_and_misfit_are_told_apart(noise, misfit, censored):
    rng = np.random.default_rng(0)
    severity = rng.exponential(size=4000)
    symptoms = Symptoms(severity, np.tile(severity[:, None], 2))
    variance = noise + misfit * symptoms.disagreement**SEVERITY_EXPONENT
    locations = rng.uniform(-1.5, 1.5, variance.shape)
    actions = rng.normal(locations, np.sqrt(variance))
    sides = np.sign(actions) * (np.abs(actions) >= 1) * censored
    fitted = fit_error_model(locations - np.where(sides, sides, actions), sides, symptoms)
    assert fitted.noise == pytest.approx([noise] * 2, abs=0.004)
    assert fitted.misfit_scale == pytest.approx([misfit] * 2, abs=0.005)


def test_a_perfect_fit_and_an_always_saturated_dimension_stay_finite():
    sides = np.tile([0, 1], (20, 1))
    fitted = fit_error_model(1.0 * sides, sides, Symptoms(np.full(20, 1e-7), np.zeros((20, 2))))
    assert (fitted.noise > 0).all()
    assert (fitted.noise < 1e-3).all()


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
