"""MuJoCo's warnings, which it would print every time, and add to a file in the working folder."""

import functools
import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


@functools.cache
def log_once(message: str) -> None:
    """A deprecation is about Gymnasium's model files, which no user of ours can act on."""
    log.log(logging.DEBUG if "deprecated" in message else logging.WARNING, "MuJoCo: %s", message)


@contextmanager
def mujoco_warnings_logged() -> Iterator[None]:
    """Within this they go to our log, unless the program has a handler of its own."""
    import mujoco

    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(handler or log_once)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)
