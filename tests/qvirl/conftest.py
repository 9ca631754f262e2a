import jax
import numpy as np
import pytest

from qvirl.forms import Form
from qvirl.model.build import build_model
from qvirl.model.problem import pose_problem
from qvirl.progress import silent


@pytest.fixture(scope="session", params=[Form.SATURATING, Form.SQUASHED])
def model(request, small, steering):
    aux = steering(120, 0.8, seed=1).replace(terminated=np.arange(120) % 10 == 0)
    rng = np.random.default_rng(0)
    problem = pose_problem(steering(60, 0.2), aux, None, 0.9, (-1, 1), 180, rng)
    return build_model(
        problem, None, small["features"], request.param, small["model"], jax.random.key(0), silent
    )
