"""The reward that a run of `qvirl fit` learned, for an agent to train on."""

from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
from jaxtyping import Float

from baselines.contract import ImpliesReward, InfersReward, Policy, required_reward
from experiments.runs.folder import RunFolder
from experiments.runs.saved import load_policy
from experiments.tasks.simulation.simulator import Simulator
from qvirl import InputError, Transitions
from qvirl.practice.rollouts import Reward
from qvirl.storage import load_model


def load_reward(simulator: Simulator, run: str, transfer: bool) -> Reward:
    """The posterior's mean."""
    folder = RunFolder(Path(run).expanduser())
    result = folder.read_result()
    if result["status"] != "finished":
        raise InputError(f"{folder.path} did not finish, so it has no reward")
    policy = load_policy(folder) if folder.demonstrations.is_dir() else None
    if not isinstance(policy, InfersReward | ImpliesReward):
        raise InputError(f"{folder.path} is a run of {result['method']}, which learns no reward")
    if result["env"] != simulator.id and not transfer:
        raise InputError(
            f"{folder.path} learned its reward on {result['env']}, and this is {simulator.id}. "
            "If that is meant, give transfer=true"
        )
    demos = load_model(folder.demonstrations).training
    simulator.spaces.require_match(demos, f"the demonstrations of {folder.path}", simulator.id)
    return partial(_mean_reward, cast(Policy, policy))


def _mean_reward(policy: Policy, steps: Transitions) -> Float[np.ndarray, " n"]:
    return required_reward(policy, steps).mean
