"""Where a job runs: in this process, or in a worker whose crash ends only the job at hand.

A sweep's worker serves one job after another, and keeps their compiled code.
"""

import functools
import logging.config
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any

import psutil

from experiments.runs.folder import JobRequest, RunFolder

log = logging.getLogger(__name__)


def in_this_process(request: JobRequest) -> str | None:
    """Run the job. Returns why it failed, if it did."""
    # Imported late, so that help, mistyped settings and a sweep's parent need no JAX.
    from experiments.runs.lifecycle import execute

    return execute(request)


def in_worker(request: JobRequest, logs: dict[str, Any]) -> str | None:
    """The same in the worker, whose logging `logs` configures."""
    try:
        return _pool().submit(_serve, request, logs).result()
    except BaseException as error:
        stop_worker(kill=True)
        if not isinstance(error, BrokenExecutor):
            raise
    cause = "its process crashed or was killed, perhaps for lack of memory"
    log.error(cause)
    RunFolder(request.folder).record_death(cause)
    return cause


def stop_worker(kill: bool = False) -> None:
    if _pool.cache_info().currsize:
        _pool().shutdown(kill_workers=kill)
        _pool.cache_clear()


@functools.cache
def _pool() -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, initializer=_prepare, initargs=(os.getpid(),))


def _prepare(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report.
    logging.raiseExceptions = False  # On a full disk, each line of the log would be a traceback.
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    # A3C's own workers could not start under the method that loky leaves set.
    multiprocessing.set_start_method("spawn", force=True)


def _leave_with(parent: int) -> None:
    """`os.getppid` would not do: on Windows it stays the same when the parent dies."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _serve(request: JobRequest, logs: dict[str, Any]) -> str | None:
    logging.config.dictConfig(logs)
    return in_this_process(request)
