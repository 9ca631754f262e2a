import jax.numpy as jnp
import numpy as np
import pytest

from qvirl.q.discrete import DiscreteQ, contrasts

Q = DiscreteQ.from_outputs(jnp.float32(5), jnp.array([1.0, 3.0, 2.0]))
ACTIONS = np.eye(3, dtype=np.float32)


def table(q):
    return np.array([q(action) for action in ACTIONS])


def test_values_and_the_likelihood_by_hand():
    assert table(Q).tolist() == [3, 5, 4]
    assert Q.peak.tolist() == [0, 1, 0]
    likelihood = np.exp(Q.log_likelihood(ACTIONS[2], np.log(2), None))
    assert likelihood == pytest.approx(16 / (8 + 32 + 16))


def test_a_perturbation_adds_to_every_q_and_may_change_the_best_action():
    change = np.array([3.0, -2.0, -1.0])
    moved = Q.perturb(jnp.append(0.5, contrasts(3) @ change))
    np.testing.assert_allclose(table(moved), [6.5, 3.5, 3.5], atol=1e-5)
    assert (moved.value, moved.peak.argmax()) == (pytest.approx(6.5), 0)
