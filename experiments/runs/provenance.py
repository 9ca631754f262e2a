"""Where a result came from."""

import hashlib
import json
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import jax

from experiments.runs.identity import SOURCE_ROOT, code_hash, versions
from qvirl import Transitions


def provenance() -> dict[str, Any]:
    commit, dirty = _git_state()
    return {
        "git_commit": commit,
        "git_dirty": dirty,
        "code_hash": code_hash(),
        "versions": {"python": platform.python_version(), **versions()},
        "device": jax.devices()[0].device_kind,
        "platform": platform.platform(),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "demonstrations_hash": None,
    }


def hash_transitions(transitions: Transitions) -> str:
    digest = hashlib.sha256(repr(transitions).encode())
    for column in transitions.arrays.values():
        digest.update(column.tobytes())
    return digest.hexdigest()


def _git_state() -> tuple[str | None, bool | None]:
    """qvirl's own commit, and not that of whatever repository it is run or installed in."""
    if (SOURCE_ROOT / ".git").exists() and shutil.which("git"):
        return _git("rev-parse", "--verify", "HEAD") or None, bool(_git("status", "--porcelain"))
    origin = json.loads(metadata.distribution("qvirl").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id"), None


def _git(*arguments: str) -> str:
    command = ["git", "-C", str(SOURCE_ROOT), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
