"""JAX's settings for the command line. They are in the environment, so workers inherit them."""

import os
import warnings
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

CACHE_BYTES = 2**28
# A full disk would bring one for each compiled program, and Ctrl-C one from joblib's tidying up.
NEEDLESS_WARNINGS = "Error writing persistent compilation cache entry", "resource_tracker"
THREAD_COUNTS = (
    *("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
    *("MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
)


def configure_jax() -> None:
    """Call this before JAX is imported. The user's own variables, and cache, are left alone."""
    defaults: dict[str, object] = {
        # More threads gain little on networks this small, and would make sums, and so results,
        # depend on the number of cores.
        **dict.fromkeys(THREAD_COUNTS, 1),
        # On some Intel CPUs, XLA logs a false alarm about the CPU for each program that it loads.
        "TF_CPP_MIN_LOG_LEVEL": 3,
        # The jobs of a sweep can then share a GPU.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "PYTHONWARNINGS": ",".join(f"ignore:{start}" for start in NEEDLESS_WARNINGS),
    }
    for start in NEEDLESS_WARNINGS:
        warnings.filterwarnings("ignore", start)
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with suppress(RuntimeError):  # A container's user may have no home folder.
            cache = user_cache_path("qvirl") / "compiled"
            defaults |= cache_settings(cache)
            mend_cache(cache)
    for name, value in defaults.items():
        os.environ.setdefault(name, str(value))


def cache_settings(folder: Path) -> dict[str, str]:
    return {
        # JAX's keys include the kind of CPU, so a cluster's nodes can share the folder.
        "JAX_COMPILATION_CACHE_DIR": str(folder),
        # With a limit, JAX also locks the cache, which makes it safe for parallel jobs.
        "JAX_COMPILATION_CACHE_MAX_SIZE": str(CACHE_BYTES),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.05",
    }


def mend_cache(folder: Path) -> None:
    """Remove entries whose writing was cut short, as by a kill or a full disk.

    JAX writes an entry and then its time of use. While one lacks that time, it stores no more.
    """

    def unfinished() -> set[str]:
        names = set(os.listdir(folder))  # noqa: PTH208
        entries = {name for name in names if name.endswith("-cache")}
        return {name for name in entries if f"{name.removesuffix('cache')}atime" not in names}

    with suppress(OSError):
        if unfinished():
            from filelock import FileLock

            with FileLock(folder / ".lockfile", timeout=10):  # JAX's own: a job may be writing.
                for name in unfinished():
                    (folder / name).unlink()
