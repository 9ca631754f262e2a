"""Measures of time, memory and the machine's own speed."""

import multiprocessing
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import psutil

Result = TypeVar("Result")


class Seconds(NamedTuple):
    wall: float
    cpu: float


def timed(function: Callable[[], Result]) -> tuple[Result, Seconds]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = function()
    return result, Seconds(time.perf_counter() - wall, time.process_time() - cpu)


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    """There nothing is compiled yet, and the peak of memory is this call's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class PhaseClock:
    """A `Progress` that gives each phase the CPU seconds which led up to its reports."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        self._last = time.process_time()

    def __call__(self, phase: str, step: int, total: int, metrics: Mapping[str, float]) -> None:
        now = time.process_time()
        self._seconds[phase] += now - self._last
        self._last = now

    def finish(self, phase: str) -> dict[str, float]:
        """Every phase's seconds. This one gets those since the last report."""
        self(phase, 1, 1, {})
        return dict(self._seconds)


def peak_megabytes() -> float:
    """Of this process, so far."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def matmul_gflops() -> float:
    """JAX's rate for float32 products, for each second of CPU time."""
    size, repeats = 1024, 20
    square, matrix = jax.jit(lambda x: x @ x), jnp.ones((size, size), jnp.float32)
    square(matrix).block_until_ready()
    _, seconds = timed(lambda: [square(matrix).block_until_ready() for _ in range(repeats)])
    return 2 * size**3 * repeats / seconds.cpu / 1e9
