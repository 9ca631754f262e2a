"""Writing that a kill, a power cut or a full disk leaves either done or not begun."""

import os
import shutil
from pathlib import Path


def write_whole(path: str | Path, content: bytes) -> None:
    """Give a file this content, or else leave it as it was.

    Args:
        path: The file. `~` is the home folder, and a link is followed.
        content: All that the file is to hold.
    """
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():  # A device or a pipe is not to be replaced.
        target.write_bytes(content)
        return
    partial = target.with_name(f"{target.name}.partial")
    try:
        with partial.open("wb") as file:
            if target.is_file():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
