import jax
import numpy as np
import pytest

import qvirl
from qvirl.cloning.peaks import ALARM, two_peak_evidence
from qvirl.data.examples import Examples
from qvirl.data.forms import Form
from qvirl.data.units import Units
from qvirl.reward.basis import STANDING_SDS
from qvirl.support.progress import silent

pytestmark = pytest.mark.slow

STATES = np.array([[-0.5], [0.5]])


def steps(actions, states):
    return qvirl.Transitions(states, actions, 0.8 * states + 0.2 * actions[:, :1])


@pytest.fixture(scope="module")
def data():
    """The expert goes up by 0.5 seven times in ten, and otherwise down."""
    rng = np.random.default_rng(0)
    states = rng.uniform(-1, 1, (800, 1))
    sides = np.where(rng.random(states.shape) < 0.7, 0.5, -0.5)
    demos = steps(sides + 0.2 * states + 0.08 * rng.normal(size=states.shape), states)
    return demos, steps(rng.uniform(-1, 1, (100, 1)), states[:100])


@pytest.mark.parametrize("engine", ["qvirl", "valuewalk"])
def test_both_engines_recover_two_peaks_and_act_on_the_higher(data, small, tmp_path, engine):
    model = qvirl.ModelSettings(
        evaluation_size=200, cloning=qvirl.Cloning(600, folds=2, decays=(0.1,))
    )
    options = {"features": qvirl.Features((8,), landmarks=2), "model": model, "progress": silent}
    if engine == "valuewalk":
        options["nuts"] = qvirl.Nuts(chains=2, warmup=50, draws=150, ess=40, r_hat=1.1)
    fit = getattr(qvirl, f"fit_{engine}")
    fit(*data, action_bounds=(-1, 1), components=2, **options).save(tmp_path)
    posterior = qvirl.load(tmp_path)
    expert = posterior.expert_action(STATES)
    np.testing.assert_allclose(np.sort(expert.weights), [[0.3, 0.7]] * 2, atol=0.07)
    np.testing.assert_allclose(np.sort(expert.peaks[..., 0]), 0.2 * STATES + [-0.5, 0.5], atol=0.04)
    np.testing.assert_allclose(posterior.act(STATES), 0.2 * STATES + 0.5, atol=0.04)
    low, high = posterior.best_action(STATES).interval(0.99)
    assert ((low < 0.2 * STATES + 0.5) & (high > 0.2 * STATES + 0.5) & (high - low < 0.1)).all()
    q = posterior.q_value(np.zeros((2, 1)), [[0.5], [-0.5]]).sample(jax.random.key(0), 100)
    assert -posterior.beta * np.diff(q).mean() == pytest.approx(np.log(7 / 3), abs=0.3)
    assert "bellman_error" not in posterior.diagnostics
    # Nothing terminates, so no action can tell of a constant reward.
    assert posterior.summary().loc["alive", "sd"] == pytest.approx(STANDING_SDS["alive"], rel=0.2)


def test_a_quadratic_fit_says_that_there_are_two_peaks(data, small, caplog):
    posterior = qvirl.fit_qvirl(*data, action_bounds=(-1, 1), progress=silent, **small)
    assert posterior.diagnostics["two_peak_evidence"] > ALARM
    assert "contradict a single peak" in caplog.text


def test_discrete_actions_take_no_components(data):
    with pytest.raises(qvirl.InputError, match="need no mixture"):
        qvirl.fit_qvirl(*data, action_count=2, components=2)


def evidence(actions, states, predicted=0.0):
    demos = steps(actions.clip(-1, 1), states)
    examples = Examples.of(demos, Units.from_data(demos, demos[:0], (-1, 1)))
    return two_peak_evidence(examples, Form.SATURATING, predicted + np.zeros_like(actions))


@pytest.mark.parametrize("seed", range(3))
def test_only_two_peaks_raise_the_alarm(seed):
    rng = np.random.default_rng(seed)
    states, noise = rng.uniform(-1, 1, (3000, 2)), rng.normal(size=(3000, 2))
    single_peaks = {
        "wide and clipped": 2 * noise,
        "flat": rng.uniform(-1, 1, noise.shape),
        "skewed": 0.1 * np.exp(noise),
        "heavy-tailed": 0.05 * rng.standard_cauchy(noise.shape),
        "of varying width": 0.3 * states * noise,
        "exact": 0 * noise,
    }
    assert [name for name, each in single_peaks.items() if evidence(each, states) > ALARM] == []
    switch = 1.6 * np.tanh(30 * states)
    assert evidence(switch + 0.5 * noise, states, switch) < ALARM
    in_a_corner = (states > 0.4).all(1, keepdims=True) * rng.choice([-0.4, 0.4], (3000, 1))
    assert evidence(0.1 * noise + in_a_corner * [0, 1], states) > ALARM
