"""Steps a second of the agents, after compilation, beside Stable Baselines Jax (SBX)."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from experiments.cli.launch import compose_config
from experiments.runs.building import build
from experiments.tasks.simulation.simulator import Simulator
from qvirl.practice.training import Agent, Training
from qvirl.support.errors import require_count

log = logging.getLogger(__name__)

TASK = Simulator("Hopper-v5", {})
A3C_TASK = Simulator("InvertedPendulum-v5", {})
WIDTH, BATCH_SIZE, ROUND = 256, 256, 50
RANDOM_STEPS, WARM_UP = 100, 300


def configured(name: str, **settings: object) -> Agent:
    overrides = [
        f"agent={name}",
        "gamma=0.99",
        *(f"agent.{key}={value}" for key, value in settings.items()),
    ]
    return build(compose_config("expert", overrides).agent)


def own_rate(name: str, steps: int) -> float:
    sizes = {"actor_width": WIDTH, "critic_width": WIDTH, "layer_norm": False}
    agent = configured(
        name,
        steps=WARM_UP + steps,
        random_steps=RANDOM_STEPS,
        batch_size=BATCH_SIZE,
        steps_per_round=ROUND,
        checkpoint_every=WARM_UP,
        **{f"learner.{key}": value for key, value in sizes.items()},
    )
    times: list[float] = []
    training = Training(TASK.make, seed=0)
    agent.train(replace(training, checkpoint=lambda _: times.append(time.perf_counter())))
    return steps / (times[-1] - times[0])


def peer_rate(name: str, steps: int, round_steps: int) -> float:
    """`round_steps` steps are followed by as many updates. SBX's default is 1."""
    import sbx

    model = getattr(sbx, name.upper())(
        "MlpPolicy",
        TASK.make(),
        learning_starts=RANDOM_STEPS,
        batch_size=BATCH_SIZE,
        train_freq=round_steps,
        gradient_steps=round_steps,
        policy_kwargs={"net_arch": [WIDTH, WIDTH]},
        seed=0,
    )
    model.learn(WARM_UP)
    start = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return (model.num_timesteps - WARM_UP) / (time.perf_counter() - start)


def off_policy_table(steps: int, repeats: int) -> pd.DataFrame:
    """Medians. The contestants take turns, so that a change of load falls on all of them."""
    require_count(ROUND, steps=steps)
    require_count(repeats=repeats)
    contestants: dict[str, Callable[[str, int], float]] = {"qvirl": own_rate}
    if find_spec("sbx"):
        contestants["SBX"] = partial(peer_rate, round_steps=1)
        contestants[f"SBX, rounds of {ROUND}"] = partial(peer_rate, round_steps=ROUND)
    else:
        log.warning("SBX is not installed, so there is no peer. It comes with the extra `peers`.")
    rows = [
        {"agent": name} | {label: rate(name, steps) for label, rate in contestants.items()}
        for _ in range(repeats)
        for name in ("ddpg", "sac")
    ]
    table = pd.DataFrame(rows).groupby("agent").median()
    return table.assign(
        **{f"ratio to {peer}": table["qvirl"] / table[peer] for peer in table.columns[1:]}
    )


def a3c_rate(workers: int, steps: int) -> float:
    """Over the later half of the episodes, by when every worker has compiled."""
    marks: list[tuple[float, int]] = []

    def mark(phase: str, step: int, total: int, metrics: Mapping[str, float]) -> None:
        marks.append((time.perf_counter(), step))

    agent = configured("a3c", workers=workers, steps=steps)
    agent.train(Training(A3C_TASK.make, seed=0, progress=mark))
    seconds, taken = np.subtract(marks[-1], marks[len(marks) // 2])
    return taken / seconds


def a3c_table(steps: int, repeats: int) -> pd.DataFrame:
    require_count(1000, steps=steps)
    require_count(repeats=repeats)
    rows = [
        {"workers": workers, "a3c": a3c_rate(workers, steps)}
        for _ in range(repeats)
        for workers in (1, 2)
    ]
    table = pd.DataFrame(rows).groupby("workers").median()
    return table.assign(**{"ratio to one worker": table["a3c"] / table["a3c"][1]})
