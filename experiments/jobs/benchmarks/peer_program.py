"""Train the `imitation` package's GAIL or AIRL on HalfCheetah, with the settings that it ships.

`peer.py` runs this in an environment that has no qvirl. Each evaluation prints one line of JSON.
"""

import json
import math
import pydoc
import sys
import time
from importlib.resources import files
from typing import Any

import mujoco
import numpy as np
import torch
from imitation.algorithms.adversarial.airl import AIRL
from imitation.algorithms.adversarial.gail import GAIL
from imitation.data.types import Transitions
from imitation.rewards.reward_nets import NormalizedRewardNet
from imitation.util import logger
from imitation.util.util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

# The peer's Gymnasium has no v5, which has the same body, observations and reward.
TASK = "HalfCheetah-v4"
# As many as the package's own training script has.
ENVS = 8
# The policy is evaluated whenever its training time has grown by this factor.
GROWTH = 1.02


def tuned_settings(algorithm: str) -> dict[str, Any]:
    name = f"scripts/config/tuned_hps/{algorithm}_seals_half_cheetah_best_hp_eval.json"
    return json.loads(
        files("imitation").joinpath(name).read_text("utf-8"),
        object_hook=lambda node: pydoc.locate(node["py/type"]) if "py/type" in node else node,
    )


def demonstrations(path: str, batch_size: int) -> Transitions:
    """The package refuses fewer steps than a batch, so they are repeated until they fill one."""
    columns = list(np.load(path).values())
    copies = math.ceil(batch_size / len(columns[0]))
    states, actions, successors = (np.tile(column, (copies, 1)) for column in columns)
    infos, dones = np.full(len(states), {}), np.zeros(len(states), bool)
    return Transitions(obs=states, acts=actions, infos=infos, next_obs=successors, dones=dones)


def new_trainer(algorithm: str, settings: dict[str, Any], path: str, seed: int) -> Any:
    envs = make_vec_env(TASK, rng=np.random.default_rng([seed, 0]), n_envs=ENVS)
    rl, policy, reward = settings["rl"], settings["policy"], settings["reward"]
    learner = rl["rl_cls"](
        policy["policy_cls"],
        envs,
        policy_kwargs=policy["policy_kwargs"],
        n_steps=rl["batch_size"] // ENVS,
        seed=seed,
        **rl["rl_kwargs"],
    )
    network = reward["net_cls"](envs.observation_space, envs.action_space, **reward["net_kwargs"])
    return {"gail": GAIL, "airl": AIRL}[algorithm](
        venv=envs,
        demonstrations=demonstrations(path, settings["algorithm_kwargs"]["demo_batch_size"]),
        gen_algo=learner,
        reward_net=NormalizedRewardNet(network, reward["normalize_output_layer"]),
        custom_logger=logger.configure("log", format_strs=[]),
        **settings["algorithm_kwargs"],
    )


def main(algorithm: str, path: str, seed: int, episodes: int, goal: float, limit: float) -> None:
    """Train until the mean return of `episodes` reaches `goal`, or for `limit` CPU seconds."""
    torch.set_num_threads(1)
    mujoco.set_mju_user_warning(lambda text: "deprecated" in text or print(text, file=sys.stderr))
    judged = make_vec_env(TASK, rng=np.random.default_rng([seed, 1]), n_envs=episodes)
    settings, start, evaluated = tuned_settings(algorithm), time.process_time(), 0.0
    trainer = new_trainer(algorithm, settings, path, seed)

    def after_round(number: int) -> None:
        nonlocal start, evaluated
        seconds = time.process_time() - start
        if seconds < min(GROWTH * evaluated, limit):
            return
        mean = float(evaluate_policy(trainer.policy, judged, episodes, deterministic=True)[0])
        steps = trainer.gen_algo.num_timesteps
        print(json.dumps({"cpu_seconds": seconds, "simulator_steps": steps, "mean_return": mean}))
        sys.stdout.flush()
        if mean >= goal or seconds >= limit:
            sys.exit()
        # The clock stands still during an evaluation.
        start, evaluated = time.process_time() - seconds, seconds

    trainer.train(settings["total_timesteps"], after_round)


if __name__ == "__main__":
    algorithm, path, seed, episodes, goal, limit = sys.argv[1:]
    main(algorithm, path, int(seed), int(episodes), float(goal), float(limit))
