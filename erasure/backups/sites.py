"""A destination's files, each sealed under a key that the root key and its own name give."""

import io
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

import msgspec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from erasure.backups.shelves import ANYTHING, shelf_at
from lifecycle.errors import Damaged
from lifecycle.keystore.keys import Key
from lifecycle.keystore.root import root_secret
from lifecycle.objects.streams import SealingWriter, opened_chunks

Struct = TypeVar("Struct")


class Written(NamedTuple):
    """Of the bytes before sealing."""

    size: int
    sha256: str


class Site:
    def __init__(self, url: str) -> None:
        self.url, self.shelf = url, shelf_at(url)

    def write(
        self, name: str, chunks: Iterable[Any], replacing: str = ANYTHING, *, compress: bool = True
    ) -> Written:
        digest, size = sha256(), 0
        with self.shelf.writing(name, replacing) as draft:
            file = SealingWriter(draft, _key(name), compress=compress)
            for chunk in chunks:
                digest.update(chunk)
                size += file.write(chunk)
            file.finish()
        return Written(size, digest.hexdigest())

    def read(self, name: str, expected: str | None = None) -> Iterator[bytes]:
        """`expected` is the SHA-256 that a manifest gives for it."""
        digest = sha256()
        try:
            with self.shelf.reading(name) as file:
                for chunk in opened_chunks(file, _key(name)):
                    digest.update(chunk if expected else b"")
                    yield chunk
            if expected not in (None, digest.hexdigest()):
                raise Damaged("It isn't the one in the manifest.")
        except Damaged:
            raise Damaged(f"{name} in the destination was cut short or changed.") from None

    def open(self, name: str) -> io.BufferedReader:
        return io.BufferedReader(_Joined(self.read(name)))

    def save(self, name: str, value: object, replacing: str = ANYTHING) -> None:
        self.write(name, [msgspec.json.encode(value)], replacing)
        self.shelf.leftovers(name, removing=True)

    def load(self, name: str, kind: type[Struct]) -> tuple[Struct, str]:
        """Give it with its tag."""
        while True:
            tag = self.shelf.tag(name)
            try:
                return msgspec.json.decode(b"".join(self.read(name)), type=kind), tag
            except Damaged:
                if self.shelf.tag(name) == tag:  # Or else it was replaced while we read.
                    raise


class _Joined(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def _key(name: str) -> Key:
    secret = HKDF(SHA256(), 48, None, f"destination {name}".encode()).derive(root_secret())
    return Key(UUID(int=0), None, secret, b"")
