"""The link's diagonal algebra, against the joint Gaussian of w and theta written out in full."""

import numpy as np
import pytest
from scipy import linalg

from qvirl.inference.link import Link

GAINS, PRIOR_SD = np.array([2.0, 0.5, 3.0]), np.array([1.0, 0.4])


def condition(mean, covariance, expansion):
    """Multiply a Gaussian by the likelihood of its last four entries: moments and log mass."""
    pick = np.eye(len(mean))[-4:]
    information = pick.T @ expansion.information @ pick
    slope = (expansion.gradient - expansion.information @ (mean[-4:] - expansion.centre)) @ pick
    after = np.linalg.inv(np.linalg.inv(covariance) + information)
    volume = np.linalg.slogdet(after)[1] - np.linalg.slogdet(covariance)[1]
    return mean + after @ slope, after, expansion(mean[-4:]) + (slope @ after @ slope + volume) / 2


@pytest.mark.parametrize("error", [1e-4, 0.3, 50.0])
def test_the_posterior_and_the_evidence(solution, expansion, error):
    solved = solution(0)
    through_w = np.vstack([np.eye(2), solved.responses[:, :2] * GAINS[:2]]) * PRIOR_SD
    bellman = linalg.block_diag(np.zeros((2, 2)), error * solved.root @ solved.root.T)
    prior_mean = np.append([0, 0], solved.theta(GAINS * [0, 0, 1]))
    mean, covariance, evidence = condition(prior_mean, through_w @ through_w.T + bellman, expansion)

    link = Link.of(solved, expansion, GAINS, error)
    w, root, log_evidence = link.factor().posterior(PRIOR_SD)
    theta_root = link.theta_root(root)
    assert log_evidence == pytest.approx(evidence)
    np.testing.assert_allclose(np.append(w, link.theta(w, 0.0)), mean, atol=1e-8)
    np.testing.assert_allclose(root @ root.T, covariance[:2, :2], atol=1e-8)
    np.testing.assert_allclose(theta_root @ theta_root.T, covariance[2:, 2:], atol=1e-8)


def test_theta_and_the_likelihood_given_the_reward(solution, expansion):
    solved, w = solution(1), np.array([0.7, -1.2])
    prior = solved.theta(GAINS * np.append(w, 1)), 0.3 * solved.root @ solved.root.T
    mean, covariance, log_likelihood = condition(*prior, expansion)

    link = Link.of(solved, expansion, GAINS, 0.3)
    precision, shift, constant = link.factor()
    assert constant + w @ (shift - precision @ w / 2) == pytest.approx(log_likelihood)
    np.testing.assert_allclose(link.theta(w, 0.0), mean)
    offsets = link.theta(np.tile(w, (4, 1)), np.eye(4)) - mean
    np.testing.assert_allclose(offsets.T @ offsets, covariance)


def test_with_no_demonstrations_the_reward_keeps_its_prior(solution, expansion):
    flat = expansion._replace(value=0.0, gradient=np.zeros(4), information=np.zeros((4, 4)))
    mean, root, log_evidence = Link.of(solution(0), flat, GAINS, 0.3).factor().posterior(PRIOR_SD)
    assert (*mean, log_evidence) == (0, 0, 0)
    np.testing.assert_allclose(root, np.diag(PRIOR_SD))
