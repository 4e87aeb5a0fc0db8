"""A file for the length of one request or job. It has no name, and its key is stored nowhere."""

import io
import os
import tempfile
from typing import IO, Any

from django.conf import settings

from lifecycle.keystore.keys import Key, passing_key
from lifecycle.objects.streams import CHUNK_BYTES, SealingWriter, chunk_at


class PassingFile:
    """Closing it, or the end of the process, leaves nothing that anyone can read."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir=settings.VAK_HOME.objects)  # noqa: SIM115
        self._key = passing_key()
        self._writer: SealingWriter | None = SealingWriter(self._file, self._key)
        self.size = 0

    def write(self, data: bytes) -> None:
        assert self._writer
        self.size += self._writer.write(data)

    def open(self) -> IO[bytes]:
        """A seekable stream of its own, from the start. It ends the writing."""
        if self._writer:
            self._writer.finish()
            self._writer = None
        return io.BufferedReader(_Reader(self._file, self._key, self.size))

    def close(self) -> None:
        self._file.close()


class _Reader(io.RawIOBase):
    def __init__(self, file: IO[bytes], key: Key, size: int) -> None:
        self._file, self._key, self._size = file, key, size
        self._at, self._number, self._chunk = 0, -1, memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        at = offset + (0, self._at, self._size)[whence]
        if at < 0:
            raise OSError("That is before the file's start.")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        number, start = divmod(self._at, CHUNK_BYTES)
        if number != self._number:
            self._number, self._chunk = number, memoryview(chunk_at(self._file, self._key, number))
        piece = self._chunk[start : start + len(buffer)]
        buffer[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)
