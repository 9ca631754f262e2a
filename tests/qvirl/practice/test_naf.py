import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from qvirl.practice.naf import NAF, NAFState, Quadratic
from qvirl.practice.off_policy import OffPolicyAgent
from qvirl.practice.replay import Batch
from qvirl.practice.training import Training
from qvirl.support.networks import MLP

A, B = np.array([[0.9, 0.3], [-0.2, 0.8]]), np.array([[0.6, 0.4], [0.0, 0.5]])
ACTION_COST, GAMMA, BOUND = 0.3, 0.9, 2.0


class Regulator(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))
    action_space = gym.spaces.Box(-BOUND, BOUND, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-1.5, 1.5, 2)
        return self.state, {}

    def step(self, action):
        reward = -(self.state @ self.state + ACTION_COST * action @ action) / 2
        self.state = A @ self.state + B @ action
        return self.state, reward, False, False, {}


@pytest.mark.slow
def test_mu_and_p_match_the_riccati_solution():
    X = solve_discrete_are(GAMMA**0.5 * A, GAMMA**0.5 * B, np.eye(2), ACTION_COST * np.eye(2))
    curvature = ACTION_COST * np.eye(2) + GAMMA * B.T @ X @ B
    feedback = -np.linalg.solve(curvature, GAMMA * B.T @ X @ A)

    learner = NAF(64, False, 3e-3, GAMMA, 0.02, 0.3)
    agent = OffPolicyAgent("naf", learner, 15_000, 500, 128, 50, 15_000, 15_000, settling_share=0.7)
    outcome = agent.train(Training(lambda: gym.wrappers.TimeLimit(Regulator(), 3), 0))
    states = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    qs = Quadratic.from_outputs(outcome.state.trained.parameters(states))

    def relative_error(found, exact):
        return np.sqrt(np.mean((found - exact) ** 2) / np.mean(exact**2))

    errors = {
        "mu": relative_error(outcome.actor.act(states), states @ feedback.T),
        "P": relative_error(qs.factor @ qs.factor.mT / BOUND**2, curvature),
        "V": relative_error(qs.value, -np.sum(states @ X * states, axis=1) / 2),
    }
    print({name: round(float(error), 3) for name, error in errors.items()})
    assert max(errors.values()) < 0.05


def test_the_target_by_hand():
    lagged = MLP((np.zeros((1, 3)),), (np.array([9.0, 9.0, 4.0]),), "relu")
    batch = Batch(None, None, np.ones(2), np.zeros((2, 1)), np.array([0, 1]), np.ones(2))
    learner = NAF(8, False, 1e-3, 0.5, 0.01, 0.1)
    assert learner.target(NAFState(None, lagged), batch).tolist() == [3, 1]


def test_exploration_has_the_shape_of_the_inverse_of_p():
    rng = np.random.default_rng(0)
    q = Quadratic.from_outputs(np.tile(rng.normal(size=10), (40_000, 1)))
    noise = q.noise(rng)
    # Q falls by (a - peak)' P (a - peak) / 2, so its Hessian is -P.
    first = Quadratic._make(jnp.asarray(part[:1]) for part in q)
    inverse = np.linalg.inv(-jax.hessian(lambda a: first(a[None])[0])(jnp.zeros(3)))
    np.testing.assert_allclose(np.cov(noise.T), 3 * inverse / inverse.trace(), atol=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 2, 6, 17, 40])
def test_the_actor_is_the_peak_for_any_number_of_actions(size):
    learner = NAF(8, True, 1e-3, 0.9, 0.01, 0.1)
    state, observation = learner.init(jax.random.key(0), 3, size), jnp.ones((1, 3))
    peak = Quadratic.from_outputs(state.trained.parameters(observation)).peak
    np.testing.assert_allclose(np.tanh(learner.greedy_network(state)(observation)), peak, atol=1e-3)
