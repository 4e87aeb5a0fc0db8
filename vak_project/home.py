"""The data folder, and the secrets that Vak generates in it."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from platformdirs import user_data_path

# A socket's whole path must fit in about 104 bytes.
_LONGEST_SOCKET_FOLDER = 85


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("VAK_HOME") or user_data_path("vak")).expanduser().resolve())

    @property
    def postgres(self) -> Path:
        return self.path / "postgres"

    @property
    def keys(self) -> Path:
        return self.path / "keys"

    @property
    def objects(self) -> Path:
        return self.path / "objects"

    @property
    def quarantine(self) -> Path:
        return self.path / "quarantine"

    @property
    def standby(self) -> Path:
        """While this file exists, the install is a standby."""
        return self.path / "standby.json"

    @property
    def runtime(self) -> Path:
        return self.path / "runtime"

    @property
    def sockets(self) -> Path:
        inside = self.runtime / "sockets"
        if len(os.fsencode(inside)) <= _LONGEST_SOCKET_FOLDER and "," not in str(inside):
            return inside
        return Path("/tmp") / f"vak-{os.geteuid()}-{sha256(bytes(self.path)).hexdigest()[:16]}"

    def create(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        for folder in (self.path, self.keys, self.objects, self.runtime):
            folder.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """Exclude other processes. Without `wait`, a taken lock raises BlockingIOError."""
        with (self.runtime / name).open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield


def provide_secret(path: Path) -> str:
    """Read 32 random bytes as hex, first writing them, whole and durably, if there are none."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # Its mode is 0600.
            draft.write(secrets.token_hex(32) + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    return path.read_text().strip()
