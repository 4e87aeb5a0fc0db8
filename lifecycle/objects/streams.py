"""A stream as a row of sealed chunks, each after its length.

A chunk is bound to its number and to whether it is the last, so none can be moved or cut off.
"""

import io
import os
import struct
from collections.abc import Iterator
from itertools import count
from typing import IO, Any

from lifecycle.errors import Damaged
from lifecycle.keystore.keys import Key
from lifecycle.objects.drafts import Draft

CHUNK_BYTES = 256 * 1024
_HEAD = struct.Struct(">I?")
# A whole chunk that isn't compressed, with its head, format byte, nonce and tag.
_STRIDE = _HEAD.size + 1 + 12 + CHUNK_BYTES + 16
_CUT_SHORT = "A stored file ends too early."


class SealingWriter(io.RawIOBase):
    """Encrypts what is written to it. The stream is whole only after `finish`."""

    def __init__(self, file: IO[bytes] | Draft, key: Key, *, compress: bool = False) -> None:
        self._file, self._key, self._compress = file, key, compress
        self._pending = bytearray()
        self._chunks = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending += data
        while len(self._pending) > CHUNK_BYTES:
            self._emit(last=False)
        return len(data)

    def finish(self) -> None:
        self._emit(last=True)
        self._file.flush()

    def _emit(self, *, last: bool) -> None:
        sealed = self._key.seal(
            bytes(self._pending[:CHUNK_BYTES]), _place(self._chunks, last), compress=self._compress
        )
        self._file.write(_HEAD.pack(len(sealed), last) + sealed)
        del self._pending[:CHUNK_BYTES]
        self._chunks += 1


def opened_chunks(file: IO[bytes], key: Key) -> Iterator[bytes]:
    for number in count():
        head = file.read(_HEAD.size)
        if len(head) < _HEAD.size:
            raise Damaged(_CUT_SHORT)
        size, last = _HEAD.unpack(head)
        yield key.open(file.read(min(size, 2 * CHUNK_BYTES)), _place(number, last))
        if last:
            return


def chunk_at(file: IO[bytes], key: Key, number: int) -> bytes:
    """Any one chunk of a stream that isn't compressed."""
    stored = os.pread(file.fileno(), _STRIDE, number * _STRIDE)
    if len(stored) < _HEAD.size:
        raise Damaged(_CUT_SHORT)
    _, last = _HEAD.unpack_from(stored)
    return key.open(stored[_HEAD.size :], _place(number, last))


def read_up_to(file: IO[bytes], size: int) -> bytes:
    """In steps, since one read would allocate all of `size`, however little the file has."""
    parts = []
    while size > 0 and (part := file.read(min(size, CHUNK_BYTES))):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def _place(number: int, last: bool) -> bytes:
    return b"chunk" + struct.pack(">Q?", number, last)
