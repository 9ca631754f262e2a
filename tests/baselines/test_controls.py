"""The controls of the headline study: an ensemble of clones, and QVIRL with no reward prior."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import qvirl
from baselines.contract import InfersReward, Task
from baselines.ensemble import Ensemble, _unexplained
from experiments.jobs.engines import QVIRL, NoRewardPrior
from qvirl.data.forms import Form
from qvirl.storage import load_model, save_model
from qvirl.support.progress import silent

ENSEMBLE = Ensemble(
    features=qvirl.Features(hidden=(16,)), cloning=qvirl.Cloning(1000, folds=3), members=3
)


def task(demos, aux=None, bounds=(-1, 1), action_count=None):
    return Task(demos, bounds, None, lambda: aux, 0, silent, None, action_count)


def test_the_ensembles_noise_by_hand():
    # The mean errs by 0.3, and the members' variance is 0.02. The saturated step does not count.
    held_out = np.array([[[0.2], [9.0]], [[0.4], [9.0]]])
    noise = _unexplained(held_out, np.array([[0.0], [1.0]]), Form.SATURATING)
    assert noise == pytest.approx([0.07])


def test_the_ensemble_finds_a_noisy_expert_and_is_unsure_far_from_it(steering, tmp_path):
    save_model(ENSEMBLE.fit(task(steering(600, 0.2))), tmp_path)
    policy, test = load_model(tmp_path), steering(1000, 0.2, seed=1)
    best = -0.8 * test.observations
    assert abs(policy.act(test.observations) - best.clip(-1, 1)).mean() < 0.05
    truth = np.where(
        abs(test.actions) == 1,
        stats.norm.logcdf((test.actions * best - 1) / 0.2),
        stats.norm.logpdf(test.actions, best, 0.2),
    )
    found = policy.expert_action(test.observations).log_prob(test.actions)
    assert found.mean() == pytest.approx(truth.sum(1).mean(), abs=0.1)
    near, far = (policy.best_action(k * test.observations).distribution.sd.mean() for k in (1, 10))
    assert far > 3 * near > 0


def test_the_ensemble_refuses_discrete_actions(steering):
    with pytest.raises(qvirl.InputError, match="needs continuous actions"):
        ENSEMBLE.fit(task(steering(50, 0.2), bounds=None, action_count=2))


@pytest.mark.slow
def test_without_the_prior_nothing_about_the_reward_moves_the_policy(steering, small):
    demos, aux = steering(60, 0.2), steering(120, 0.8, seed=1)
    settings = "qvirl", qvirl.GPPrior(), None, 0.9, small["features"], "saturating", small["model"]

    def change_with_gamma(kind):
        method = kind(*settings, small["elbo"])
        first, second = (replace(method, gamma=g).fit(task(demos, aux)) for g in (0.1, 0.99))
        return first, abs(first.act(aux.observations) - second.act(aux.observations)).max()

    (free, unmoved), (_, moved) = map(change_with_gamma, (NoRewardPrior, QVIRL))
    assert unmoved < 1e-3 < moved / 10
    assert not isinstance(free, InfersReward)
