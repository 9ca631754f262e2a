import numpy as np
import pytest

from qvirl import RBFKernel, Transitions
from qvirl.q.bellman import Lstd
from qvirl.q.family import implied_reward
from qvirl.q.landmarks import Landmarks

GAMMA = 0.9


@pytest.mark.parametrize(
    ("terminated", "truncated", "reward"), [(0, 0, 1.2), (0, 1, 1.2), (1, 0, 3), (1, 1, 3)]
)
def test_only_a_termination_ends_the_value(terminated, truncated, reward):
    step = Transitions([[0]], [[0]], [[0]], [terminated], [truncated])
    assert implied_reward(3.0, 2.0, step.discounts(GAMMA)[0]) == pytest.approx(reward)


def test_with_a_table_it_solves_the_chain_that_was_observed():
    rng = np.random.default_rng(0)
    here, there = np.eye(5)[rng.integers(5, size=(2, 200))]
    rewards, known = rng.normal(size=(5, 2)), rng.normal(size=5)
    solution = Lstd(here, np.full(5, 1e-12)).solve(GAMMA * there, here @ known, here @ rewards)
    moves = here.T @ there / here.sum(0)[:, None]
    expected = np.linalg.solve(np.eye(5) - GAMMA * moves, known + rewards @ [2, -1])
    np.testing.assert_allclose(solution.theta(np.array([2, -1])), expected)
    np.testing.assert_allclose(solution.whitener @ solution.root, np.eye(5), atol=1e-12)


def noisy_chain(count, rng):
    """s' = 0.8 s + noise and r = s, so that V = s / (1 - 0.8 gamma)."""
    states = rng.normal(size=(count, 1))
    future = GAMMA * (0.8 * states + 0.3 * rng.normal(size=states.shape))
    return Lstd(states, np.full(1, 1e-9)).solve(future, np.zeros(count), states), states, future


def test_noise_in_the_successors_biases_least_squares_and_not_lstd():
    solution, states, future = noisy_chain(100_000, np.random.default_rng(0))
    value = 1 / (1 - 0.8 * GAMMA)
    assert solution.responses.item() == pytest.approx(value, rel=0.01)
    assert np.linalg.lstsq(states - future, states)[0].item() < 0.6 * value
    assert solution.residuals.item() == pytest.approx((GAMMA * 0.3 * value) ** 2, rel=0.03)


def test_the_stated_error_is_the_spread_between_data_sets():
    rng = np.random.default_rng(0)
    solutions = [noisy_chain(1000, rng)[0] for _ in range(400)]
    stated = [np.sqrt(each.residuals.item()) * each.root.item() for each in solutions]
    spread = np.std([each.responses.item() for each in solutions])
    assert np.mean(stated) == pytest.approx(spread, rel=0.1)


def test_the_residual_is_that_of_new_transitions_and_not_the_fitted_one():
    rng = np.random.default_rng(0)
    design, rewards = rng.normal(size=(400, 100)), rng.normal(size=(400, 50))
    solution = Lstd(design, np.full(100, 1e-9)).solve(0 * design, np.zeros(400), rewards)
    unseen = 1 + (solution.responses**2).sum(0).mean()
    assert np.diag(solution.residuals).mean() == pytest.approx(unseen, rel=0.05)


def test_landmarks_reproduce_their_kernel_and_skip_repeated_states():
    states = np.random.default_rng(0).uniform(-1, 1, (30, 2)).astype(np.float32)
    landmarks = Landmarks.spread_over(np.tile(states, (2, 1)), 40)
    assert len(landmarks.centres) == 30
    phi = np.asarray(landmarks(states))
    np.testing.assert_allclose(phi @ phi.T, RBFKernel(1, 2**0.5)(states, states), atol=1e-3)


def test_a_finer_tiling_expresses_a_narrower_bump():
    states = np.random.default_rng(0).uniform(-2, 2, (1000, 2)).astype(np.float32)
    bump = np.exp(-((states - 0.5) ** 2).sum(1) / 0.18)

    def error(count):
        phi = np.asarray(Landmarks.tiling(states, count)(states), float)
        return np.std(phi @ np.linalg.lstsq(phi, bump)[0] - bump) / bump.std()

    assert error(256) < 0.05 < error(32)
