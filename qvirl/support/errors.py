"""The errors whose messages are written for users."""

import errno
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import TypeVar

Value = TypeVar("Value")


class QvirlError(Exception):
    """A failure that its message explains in full, with no need of a traceback."""


class InputError(QvirlError, ValueError):
    """Data, a file or a setting that cannot be used."""


class DivergenceError(QvirlError, ArithmeticError):
    """An optimisation that left the range of sensible numbers."""


class MixingError(QvirlError, RuntimeError):
    """Chains that spent their budget without mixing. Their draws are not a posterior."""

    def __init__(self, message: str, diagnostics: Mapping[str, float] | None = None) -> None:
        super().__init__(message)
        self.diagnostics = dict(diagnostics or {})


def expected_cause(error: BaseException) -> BaseException | None:
    """What to tell the user in place of a traceback, or None if the error is a bug.

    Libraries wrap a Ctrl-C or a full disk in errors of their own, or fail again as they tidy up.
    """
    chain = [error]
    while (earlier := chain[-1].__context__) is not None:
        chain.append(earlier)
    no_room = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
    causes = [
        *(each for each in chain if isinstance(each, KeyboardInterrupt)),
        *([error] if isinstance(error, QvirlError | OSError) else []),
        *(each for each in chain if isinstance(each, OSError) and each.errno in no_room),
    ]
    return causes[0] if causes else None


@contextmanager
def prefixed(place: str) -> Iterator[None]:
    """Say where an `InputError` arose, unless `place` is empty."""
    try:
        yield
    except InputError as error:
        if not place:
            raise
        raise InputError(f"in {place}, {error}") from error


def unless_none(**settings: Value | None) -> dict[str, Value]:
    """The named values, without those that are None."""
    return {name: value for name, value in settings.items() if value is not None}


def require_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not (isinstance(value, Real) and 0 < value < math.inf):
            raise InputError(f"{name} must be a positive number, got {value!r}")


def require_non_negative(**settings: float) -> None:
    for name, value in settings.items():
        if not (isinstance(value, Real) and 0 <= value < math.inf):
            raise InputError(f"{name} must be zero or a positive number, got {value!r}")


def require_share(**settings: float) -> None:
    for name, value in settings.items():
        if not (isinstance(value, Real) and 0 <= value <= 1):
            raise InputError(f"{name} must lie between 0 and 1, got {value!r}")


def require_discount(**settings: float) -> None:
    for name, value in settings.items():
        if not (isinstance(value, Real) and 0 <= value < 1):
            raise InputError(f"{name} must be at least 0 and below 1, got {value!r}")


def require_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"an interval's level must lie between 0 and 1, got {level!r}")


def require_count(minimum: int = 1, /, **settings: int) -> None:
    for name, value in settings.items():
        if not (isinstance(value, Integral) and value >= minimum):
            raise InputError(f"{name} must be a whole number, at least {minimum}, got {value!r}")


def require_components(components: int, action_count: int | None) -> None:
    require_count(components=components)
    if components > 1 and action_count is not None:
        raise InputError("components are for continuous actions: discrete ones need no mixture")


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}, got {value!r}")


def require_finite(
    quantities: Mapping[str, float], phase: str, step: int, advice: str = "Lower the learning rate."
) -> None:
    """Stop a run at the first quantity that is NaN or infinite."""
    for name, value in quantities.items():
        if not math.isfinite(value):
            raise DivergenceError(f"{phase} diverged: {name} is {value} at step {step}. {advice}")
