import tracemalloc

import jax
import numpy as np
import pytest

import qvirl
from qvirl.data.examples import Examples
from qvirl.data.units import Units
from qvirl.support.progress import silent


def test_a_users_array_is_neither_shared_nor_frozen():
    mine = np.zeros((4, 2), np.float32)
    view = mine[:]
    view.flags.writeable = False
    steps = qvirl.Transitions(mine, mine, view)
    mine += 1
    assert not steps.inputs.any()
    assert not steps.next_observations.any()


def test_large_observations_are_held_once(steering):
    steps = qvirl.Transitions.concatenate([steering(10_000, 0.1)] * 2).replace(rewards=None)
    assert np.shares_memory(steps[5:].observations, steps.observations)
    examples = Examples.of(steps, Units.from_data(steps, steps[:0], None)).on_device()
    if jax.default_backend() == "cpu":
        assert examples.observations.unsafe_buffer_pointer() == steps.observations.ctypes.data


@pytest.mark.slow
def test_a_fit_makes_no_copy_of_the_observations(small):
    def peak(count):
        states = np.random.default_rng(0).normal(size=(count, 300)).astype(np.float32)
        steps = qvirl.Transitions(states, states[:, :1], states)
        model = qvirl.ModelSettings(
            1, evaluation_size=50, cloning=qvirl.Cloning(1, 8, 0.01, 2, (1,))
        )
        tracemalloc.start()
        qvirl.fit_qvirl(steps, **small | {"model": model}, beta=1.0, progress=silent)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    # Enough rows that a copy would dwarf the work on a fixed number of them, about 110 MB.
    assert peak(200_000) < 0.75 * 200_000 * 300 * 4
