"""Generators that run in processes of their own, and whose failure is the caller's."""

import multiprocessing
import signal
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import cloudpickle
import jax

from qvirl.support.errors import QvirlError

# Forking is unsafe once JAX has started.
CONTEXT = multiprocessing.get_context("spawn")


class WorkerError(QvirlError, RuntimeError):
    """A worker's error, or its death."""


class _Failure(NamedTuple):
    message: str


def merged(
    jobs: Sequence[Callable[[Any], Iterator[Any]]], shared: Any
) -> Generator[Any, None, None]:
    """What each `job(shared)` yields, as it comes. Closing this stops the workers."""
    workers = {}
    try:
        for number, job in enumerate(jobs):
            inbox, outbox = CONTEXT.Pipe(duplex=False)
            arguments = cloudpickle.dumps(job), shared, outbox
            process = CONTEXT.Process(None, _serve, f"worker {number}", arguments, daemon=True)
            process.start()
            outbox.close()
            workers[inbox] = process
        while workers:
            ready = wait(list(workers))
            for inbox in [inbox for inbox in workers if inbox in ready]:
                process = workers[inbox]
                try:
                    message = inbox.recv()
                except EOFError:
                    workers.pop(inbox).join()
                    if process.exitcode:
                        raise WorkerError(
                            f"{process.name} died with status {process.exitcode}"
                        ) from None
                    continue
                if isinstance(message, _Failure):
                    raise WorkerError(f"{process.name} failed: {message.message}")
                yield message
    finally:
        for process in workers.values():
            process.kill()
            process.join()


def _serve(job: bytes, shared: Any, outbox: Connection) -> None:
    """If the parent is killed, the pipe breaks, and that ends the worker too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Each worker would otherwise claim most of a GPU's memory.
    jax.config.update("jax_platforms", "cpu")
    try:
        for message in cloudpickle.loads(job)(shared):
            outbox.send(message)
    except BrokenPipeError:
        raise SystemExit(1) from None
    except QvirlError as error:
        outbox.send(_Failure(str(error)))
    except Exception as error:
        outbox.send(_Failure(f"{error!r}\n{traceback.format_exc()}"))
