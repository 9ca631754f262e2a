import jax
import numpy as np
import pytest
from qvirl.q.build import build_model
from qvirl.q.problem import pose_problem

from qvirl.data.forms import Form
from qvirl.support.progress import silent


@pytest.fixture(scope="session", params=[Form.SATURATING, Form.SQUASHED, Form.DISCRETE])
def model(request, small, steering):
    aux = steering(120, 0.8, seed=1).replace(terminated=np.arange(120) % 10 == 0)
    demos, actions = steering(60, 0.2), ((-1, 1), None, request.param)
    if request.param is Form.DISCRETE:
        demos, aux = (t.replace(actions=np.round(t.actions[:, 0]) + 1) for t in (demos, aux))
        actions = None, 3, Form.SATURATING
    rng = np.random.default_rng(0)
    problem = pose_problem(demos, aux, None, 0.9, *actions, 180, rng)
    return build_model(problem, None, small["features"], small["model"], jax.random.key(0), silent)
