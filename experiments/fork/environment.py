"""The fork in MuJoCo."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv
from jaxtyping import Float

from experiments.fork import rules
from qvirl.support.errors import require_share

SUBSTEPS = 25


class ForkEnv(MujocoEnv):
    """The observation is the position, and the action a velocity. A collision ends the episode."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012

    def __init__(self, symmetry: float = 1.0, **options: Any) -> None:
        require_share(symmetry=symmetry)
        self.symmetry = symmetry
        space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
        path = str(Path(__file__).with_name("fork.xml"))
        options.setdefault("camera_name", "above")
        super().__init__(path, SUBSTEPS, space, **options)

    def reset_model(self) -> Float[np.ndarray, " 2"]:
        offset = rules.START_SPREAD * self.np_random.uniform(-1, 1, 2)
        self.set_state(rules.START + offset, np.zeros(2))
        return self.data.qpos.copy()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, np.float64, bool, bool, dict[str, Any]]:
        before, collided = self.data.qpos.copy(), False
        self.data.ctrl[:] = action = np.clip(action, -1, 1)
        for _ in range(SUBSTEPS):
            mujoco.mj_step(self.model, self.data)
            if collided := self.data.ncon > 0:
                break
        after = self.data.qpos.copy()
        reward, terminated = rules.outcome(before, action, after, collided, self.symmetry)
        return after, np.float64(reward), bool(terminated), False, {}
