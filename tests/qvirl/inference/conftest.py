import numpy as np
import pytest

from qvirl.q.bellman import Solution
from qvirl.q.likelihood import Expansion


@pytest.fixture(scope="session")
def solution():
    """A made-up Bellman solve, from two reward weights and a mean to four of Q's weights."""

    def generate(seed):
        rng = np.random.default_rng(seed)
        root = np.eye(4) + np.triu(rng.normal(0, 0.3, (4, 4)))
        origin, responses = rng.normal(0, 0.3, 4), rng.normal(0, 0.5, (4, 3))
        return Solution(origin, responses, root, np.linalg.inv(root), np.eye(3), 0.0)

    return generate


@pytest.fixture(scope="session")
def expansion():
    """A quadratic log-likelihood that says nothing of one direction, as none does of the values."""
    rng = np.random.default_rng(0)
    design = rng.normal(size=(3, 4))
    return Expansion(rng.normal(0, 0.3, 4), -7.0, rng.normal(size=3) @ design, design.T @ design)
