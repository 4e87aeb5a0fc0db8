"""This machine, and the git state of a folder on it."""

import socket
import subprocess
from pathlib import Path

_GIT_SECONDS = 5


def this_machine() -> str:
    """Its name in a space's bindings."""
    return socket.gethostname()


def git_state(folder: Path) -> str:
    """Reads only refs. `git status` could run commands that an untrusted folder configures."""
    asked = ["git", "-C", str(folder), "rev-parse", "HEAD", "--abbrev-ref", "HEAD"]
    try:
        commit, branch = subprocess.check_output(
            asked, text=True, stderr=subprocess.DEVNULL, timeout=_GIT_SECONDS
        ).split()
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
    return f"{branch} at {commit[:7]}"
