import logging.config
import sys

import absl.logging  # noqa: F401 (its handler must exist before `qvirl_command` drops it)
import numpy as np
import pytest

import qvirl
from experiments.cli import main as cli
from experiments.runs import worker
from experiments.tasks.simulation.rollouts import roll_out
from experiments.tasks.simulation.simulator import Simulator


@pytest.fixture(scope="session")
def qvirl_command():
    # Hydra closes every log handler. Under capsys, absl's would take pytest's stderr with it.
    logging.config.dictConfig({"version": 1, "disable_existing_loggers": False})

    def run(*arguments):
        """The exit status, which for a failure is its message."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["qvirl", *map(str, arguments)])
            patch.setattr(logging.root, "handlers", [])
            # A sweep's jobs then share this process's compiled code, and see its patches.
            patch.setattr(worker, "in_worker", lambda job, _: worker.in_this_process(job))
            patch.setenv("QVIRL_IMPORTS", "")
            try:
                cli.main()
            except SystemExit as stop:
                return stop.code
        return 0

    return run


@pytest.fixture(scope="session")
def demos(tmp_path_factory):
    make = Simulator("Pendulum-v1", {"max_episode_steps": 40}).make
    episodes = roll_out(
        make, lambda s: -5 * s[:, 1:2] - s[:, 2:], [0.1] * 5, np.random.default_rng(0)
    )
    steps = qvirl.Transitions.concatenate(episodes)
    path = tmp_path_factory.mktemp("data") / "my demos.npz"
    beyond = np.where(np.abs(steps.actions) == 2, 3 * steps.actions, steps.actions)
    qvirl.save_transitions(steps.replace(actions=beyond), path)
    return path
