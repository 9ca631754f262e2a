"""Rendering a run's expert beside its apprentice. `video.py` runs this as a program."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import gymnasium as gym
import imageio.v2 as imageio
import numpy as np
from jaxtyping import UInt8

from baselines.contract import Policy
from experiments.runs.folder import RunFolder
from experiments.runs.saved import build_saved, import_named_modules, load_apprentice
from experiments.tasks.simulation.simulator import Simulator
from qvirl.storage import load_model

SECONDS, FRAMES_A_SECOND, PIXELS = 8, 10, 256


def stage_of(run: RunFolder) -> Simulator:
    """Return the task of `run`, set up to render."""
    task = build_saved(run.read_settings()["env"])
    return replace(task, kwargs=task.kwargs | {"render_mode": "rgb_array"})


def film(run: RunFolder, path: Path) -> None:
    """Write to `path` a video of the expert of `run`, beside its apprentice."""
    policy = load_apprentice(run) or load_model(run.model)
    demos = load_model(run.demonstrations)
    with stage_of(run).make() as env:
        if hasattr(env.unwrapped, "mujoco_renderer"):
            renderer, model = env.unwrapped.mujoco_renderer, env.unwrapped.model  # type: ignore
            renderer.width = renderer.height = PIXELS
            # Without a GPU, shadows would take most of the time.
            model.light_castshadow[:], model.vis.quality.offsamples = 0, 0
        films = [list(_frames(env, each)) for each in (demos.expert, policy)]
    with imageio.get_writer(path, fps=FRAMES_A_SECOND, quality=6) as writer:
        for frames in zip_longest(*films):
            # One that has fallen stays as it fell.
            held = [
                whole[-1] if now is None else now for now, whole in zip(frames, films, strict=True)
            ]
            writer.append_data(np.hstack(held))


def _frames(env: gym.Env, policy: Policy) -> Iterator[UInt8[np.ndarray, "height width 3"]]:
    rate = env.metadata.get("render_fps", FRAMES_A_SECOND)
    observation, _ = env.reset(seed=0)
    for step in range(SECONDS * rate):
        if step % max(round(rate / FRAMES_A_SECOND), 1) == 0:
            yield np.array(env.render())
        observation, _, terminated, truncated, _ = env.step(policy.act(observation[None])[0])
        if terminated or truncated:
            yield np.array(env.render())
            return


if __name__ == "__main__":
    import_named_modules()
    film(RunFolder(Path(sys.argv[1])), Path(sys.argv[2]))
