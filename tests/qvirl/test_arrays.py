import jax
import jax.numpy as jnp

from qvirl.support.arrays import largest


def test_largest_is_the_maximum_with_the_same_gradient_ties_included():
    values = jnp.array([[1.0, 3, 2], [5, 5, -1], [-jnp.inf, -2, -3]])
    assert largest(values).tolist() == [3, 5, -2]
    gradient = jax.grad(lambda x: largest(x).sum())(values)
    assert gradient.tolist() == [[0, 1, 0], [0.5, 0.5, 0], [0, 1, 0]]


def test_its_gradient_is_right_even_if_no_value_equals_the_maximum(monkeypatch):
    exact = jnp.max
    monkeypatch.setattr(jnp, "max", lambda *given, **named: exact(*given, **named) + 1e-6)
    assert jax.grad(largest)(jnp.array([1.0, 3, 2])).tolist() == [0, 1, 0]
