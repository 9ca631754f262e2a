"""How the library compiles and runs its functions."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

import equinox as eqx
import jax
from threadpoolctl import threadpool_limits

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MAPPINGS = Path("/proc/self/maps")
# Under half of the 65,530 that Linux allows a process by default. A fit adds a few thousand.
MOST_MAPPINGS = 30_000


def compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`eqx.filter_jit`, with products in full float32.

    A GPU would otherwise round their factors to three digits, which whitening cannot bear.
    """

    @functools.wraps(function)
    def precise(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return eqx.filter_jit(precise)


def make_room_to_compile() -> None:
    """Forget compiled code once there is too much of it.

    JAX keeps every program, each in many memory mappings, and aborts when Linux refuses one more.
    A few dozen fits to data of different sizes would get there.
    """
    if MAPPINGS.exists() and MAPPINGS.read_bytes().count(b"\n") > MOST_MAPPINGS:
        jax.clear_caches()


def with_one_blas_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """NumPy's and SciPy's idle threads spin, and so take the cores from JAX and from each other."""

    @functools.wraps(function)
    def limited(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with threadpool_limits(1, "blas"):
            return function(*arguments, **keywords)

    return limited
