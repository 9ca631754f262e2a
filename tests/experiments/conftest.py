import logging.config
import sys

import pytest

from experiments import cli


@pytest.fixture(scope="session")
def qvirl_command():
    # Hydra closes every log handler. Under capsys, absl's would take pytest's stderr with it.
    logging.config.dictConfig({"version": 1, "disable_existing_loggers": False})

    def run(*arguments):
        """The exit status, which for a failure is its message."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["qvirl", *map(str, arguments)])
            patch.setattr(logging.root, "handlers", [])
            try:
                cli.main()
            except SystemExit as stop:
                return stop.code
        return 0

    return run
