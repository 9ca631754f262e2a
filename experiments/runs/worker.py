"""A process for a sweep's jobs, so that a crash or a lack of memory ends only the job at hand.

It serves one job after another, and keeps their compiled code.
"""

import functools
import logging.config
import multiprocessing
import os
import threading
import time
from concurrent.futures import BrokenExecutor
from typing import Any

from experiments.runs.folder import RunFolder
from experiments.runs.order import Order

log = logging.getLogger(__name__)


def in_worker(order: Order, logs: dict[str, Any]) -> str | None:
    """Why the job failed, if it did."""
    try:
        return _pool().submit(_serve, order, logs).result()
    except BaseException as error:
        stop_worker(kill=True)
        if not isinstance(error, BrokenExecutor):
            raise
    cause = "its process crashed or was killed, perhaps for lack of memory"
    log.error(cause)
    RunFolder(order.folder).record_death(cause)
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
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    # A3C's own workers could not start under the method that loky leaves set.
    multiprocessing.set_start_method("spawn", force=True)


def _serve(order: Order, logs: dict[str, Any]) -> str | None:
    logging.config.dictConfig(logs)
    return order.carry_out()
