import logging
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qvirl import InputError, Mixing, MixingError, Nuts
from qvirl.inference.chains import draw_until_mixed
from qvirl.inference.target import Target
from qvirl.support.progress import silent

SHORT = Nuts(warmup=50, draws=100, max_draws=1000, ess=50)
STARTS = np.array([[-1.0], [-1.0], [1.0], [1.0]])


class Peaks(Target):
    """Unit normals at plus and minus `offset`, with `step` more log density above zero."""

    offset: jax.Array
    step: jax.Array

    def guide(self, position):
        return jnp.logaddexp(*(-((position[0] + jnp.array([-1, 1]) * self.offset) ** 2) / 2))

    def correction(self, position):
        return self.step * (position[0] > 0)

    def monitored(self, position):
        return position


def run(settings=SHORT, offset=0.0, step=0.0, checkpoint=None, progress=silent, seed=0):
    target, starts = Peaks(jnp.float32(offset), jnp.float32(step)), (1 + offset) * STARTS
    return draw_until_mixed(target, starts, settings, jax.random.key(seed), checkpoint, progress)


@pytest.mark.slow
def test_a_jump_that_trajectories_cannot_see_is_sampled_exactly():
    trace, diagnostics = run(replace(SHORT, draws=5000, max_draws=5000), step=np.log(3))
    assert (trace.positions > 0).mean() == pytest.approx(0.75, abs=0.015)
    assert (trace.positions**2).mean() == pytest.approx(1, abs=0.05)
    assert diagnostics["divergences"] == 0


def test_sampling_goes_on_until_the_chains_have_mixed():
    trace, diagnostics = run(replace(SHORT, ess=500))
    assert SHORT.draws < trace.positions.shape[1] < SHORT.max_draws
    assert diagnostics["min_ess"] >= 500
    assert diagnostics["r_hat"] <= 1.05


def test_chains_on_separate_peaks_are_a_failure():
    with pytest.raises(MixingError, match="did not mix in 1000 draws each: R-hat is") as failure:
        run(offset=30.0)
    assert failure.value.diagnostics["r_hat"] > 5


class Funnel(Target):
    def guide(self, position):
        return (
            -(position[0] ** 2 + position[1] ** 2 * jnp.exp(-1.6 * position[0])) / 2
            - 0.8 * position[0]
        )

    def monitored(self, position):
        return position[:1]


@pytest.mark.slow
def test_divergent_chains_start_again_with_shorter_steps(caplog):
    settings = replace(SHORT, draws=1000, target_acceptance=0.3)
    with caplog.at_level(logging.INFO):
        trace, diagnostics = draw_until_mixed(
            Funnel(), np.tile(STARTS, 2), settings, jax.random.key(0), None, silent
        )
    assert "trajectories diverged" in caplog.text
    assert diagnostics["divergences"] <= 40
    assert trace.monitored.std() == pytest.approx(1, abs=0.12)


def test_divergences_are_a_failure():
    assert SHORT.faults(Mixing(1.0, 1000, 1000), 5, 100) == ["5 of 400 trajectories diverged"]
    assert SHORT.faults(Mixing(1.0, 1000, 1000), 4, 100) == []


def test_a_killed_run_resumes_to_the_same_draws(tmp_path, caplog):
    def kill(phase, step, total, metrics):
        if step == 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path, progress=kill)
    steps = []
    with caplog.at_level(logging.INFO):
        resumed, _ = run(checkpoint=tmp_path, progress=lambda _, step, *rest: steps.append(step))
    assert steps[0] == 150
    assert "Resuming the chains after 100 iterations" in caplog.text
    np.testing.assert_array_equal(resumed.positions, run()[0].positions)


def test_a_larger_budget_carries_on_and_another_run_starts_afresh(tmp_path):
    with pytest.raises(MixingError, match="least ESS"):
        run(replace(SHORT, ess=500, max_draws=100), checkpoint=tmp_path)
    (file,) = tmp_path.iterdir()
    longer = replace(SHORT, ess=500)
    np.testing.assert_equal(run(longer, checkpoint=tmp_path), run(longer))
    for change in {"step": 1.0}, {"seed": 1}:
        np.testing.assert_equal(run(checkpoint=tmp_path, **change), run(**change))
    assert len(list(tmp_path.iterdir())) == 3
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match="is damaged"):
        run(checkpoint=tmp_path)


def test_x64_changes_no_draw():
    with jax.enable_x64(True):
        trace, _ = run()
    np.testing.assert_array_equal(trace.positions, run()[0].positions)


def test_the_diagnostics_against_known_chains():
    noise = np.random.default_rng(0).normal(size=(4, 50_000, 1))
    slow = noise.copy()
    for i in range(1, 50_000):
        slow[:, i] = 0.8 * slow[:, i - 1] + 0.6 * noise[:, i]
    # An autoregression's effective share of draws is (1 - rho) / (1 + rho).
    mixing = Mixing.of(np.concatenate([noise, noise[:, ::-1], slow, 0 * noise], axis=2))
    assert mixing == pytest.approx((1, 200_000 / 9, 200_000), rel=0.12)
    assert Mixing.of(noise * np.array([1, 1, 1, 5])[:, None, None]).r_hat > 1.2
    assert Mixing.of(0 * noise + np.arange(4)[:, None, None]).r_hat == np.inf
    assert Mixing.of(np.where(noise > 3, np.nan, noise)).r_hat == np.inf


@pytest.mark.parametrize(
    "settings", [{"chains": 1}, {"max_draws": 50}, {"r_hat": 1.0}, {"target_acceptance": 1.0}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Nuts(**settings)
