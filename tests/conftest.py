import os
import tempfile
import warnings
from pathlib import Path

import gymnasium as gym
import hypothesis
import numpy as np
import pytest

from experiments.cli.environment import cache_settings, configure_jax

# The workers and every subprocess share compiled code, in a folder that ends with the tests.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _compiled = tempfile.TemporaryDirectory(prefix="qvirl-compiled-")
    os.environ |= cache_settings(Path(_compiled.name))
configure_jax()

import qvirl  # noqa: E402
from qvirl.support.compilation import make_room_to_compile  # noqa: E402

hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_wandb_folders(tmp_path_factory):
    for name in ("CACHE", "CONFIG", "DATA"):
        os.environ[f"WANDB_{name}_DIR"] = str(tmp_path_factory.mktemp("wandb"))


@pytest.fixture(scope="module", autouse=True)
def _room_to_compile():
    make_room_to_compile()


@pytest.fixture(scope="session")
def shared():
    """Independent reference data, where someone has put it beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "worlds").is_dir():
        pytest.skip("the independent reference data are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def small():
    """Settings for a fit that is quick, and not meant to be accurate."""
    return {
        "features": qvirl.Features(hidden=(16,), landmarks=8),
        "model": qvirl.ModelSettings(cloning=qvirl.Cloning(300, folds=2, decays=(0.1,))),
        "elbo": qvirl.Elbo(steps=0),
    }


@pytest.fixture(scope="session")
def steering():
    """Steps of a noisy controller that pushes a point to the origin, and often saturates."""

    def generate(count, noise, seed=0):
        rng = np.random.default_rng(seed)
        states = rng.normal(size=(count, 2))
        actions = np.clip(-0.8 * states + noise * rng.normal(size=(count, 2)), -1, 1)
        return qvirl.Transitions(states, actions, 0.9 * states + 0.3 * actions)

    return generate


@pytest.fixture
def minari_pendulum(tmp_path, monkeypatch):
    """The folder of a set that Minari recorded, and the observations that its steps led to."""
    import gymnasium as gym
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    env, seen = minari.DataCollector(gym.make("Pendulum-v1", max_episode_steps=20)), []
    for seed in range(5):
        state, _ = env.reset(seed=seed)
        for _ in range(20):
            seen.append(state := env.step(np.clip(-5 * state[1:2] - state[2:], -2, 2))[0])
    with warnings.catch_warnings(action="ignore"):
        env.create_dataset("mine/pendulum-v0")
    env.close()
    return tmp_path / "minari/mine/pendulum-v0", seen


@pytest.fixture(scope="session")
def delayed():
    """A task whose first action is rewarded only on the second step, and is best at 3.

    Its observations are near 1000. The class is local so that it travels to workers whole.
    """

    class Delayed(gym.Env):
        observation_space = gym.spaces.Box(990, 1010, (2,))
        action_space = gym.spaces.Box(0, 4, (1,))
        start = np.full((1, 2), 1000.0)

        def reset(self, *, seed=None, options=None):
            self.state = np.zeros(2)
            return self.state + 1000, {}

        def step(self, action):
            if self.state[0]:
                return self.state + 1000, -4 * (self.state[1] - 1) ** 2, True, False, {}
            self.state = np.array([1, action[0] - 2])
            return self.state + 1000, 0.0, False, False, {}

    return Delayed
