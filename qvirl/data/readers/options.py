"""What a reader is told besides the file."""

from typing import NamedTuple

from qvirl.support.errors import InputError

MAX_GIGABYTES = 2.0


class Options(NamedTuple):
    time_limit: int | None
    max_gigabytes: float

    def require_room(self, size: float) -> None:
        if size > 1e9 * self.max_gigabytes:
            raise InputError(
                f"its data take {size / 1e9:.3g} GB, and the limit is {self.max_gigabytes:g} GB. "
                "Save fewer episodes or, with three times that much memory, raise max_gigabytes"
            )
