"""The real settings, on a data folder of this test process's own."""

import os
import tempfile
from pathlib import Path

if "VAK_TEST_CHILD" not in os.environ:
    for name in [name for name in os.environ if name.startswith("VAK_")]:
        del os.environ[name]
    os.environ["VAK_HOME"] = str(Path(tempfile.gettempdir()) / f"vak-test-{os.urandom(6).hex()}")
os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
os.environ["LANGSMITH_TRACING_V2"] = "false"  # Of its switches, this is read first.

from vak_project.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
