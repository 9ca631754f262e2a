import numpy as np
import pytest

from baselines.behaviour_cloning import BehaviourCloning
from qvirl import Cloning, Features
from qvirl.support.progress import silent

METHOD = BehaviourCloning(features=Features(hidden=(16,)), cloning=Cloning(steps=1000, folds=3))


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_it_finds_the_policy_and_the_noise(steering, noise):
    truth, test = steering(2000, 0.0, seed=100), steering(2000, noise, seed=100)
    coverages, noises = [], []
    # One small network's errors are alike across states, so these are averaged over fits.
    for seed in range(8):
        policy = METHOD.clone(steering(600, noise, seed), (-1, 1), seed, silent)
        assert np.abs(policy.act(truth.observations) - truth.actions).mean() < 0.01 + noise / 6
        noises.append(np.sqrt(policy.clone.errors.noise))
        low, high = policy.expert_action(test.observations).interval(0.9)
        covered = (low < test.actions) & (test.actions < high)
        coverages.append(covered[np.abs(test.actions) < 1].mean())
    assert np.mean(noises) == pytest.approx(noise, abs=0.04)
    assert 0.85 < np.mean(coverages) < 0.95
