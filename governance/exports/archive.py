"""Writing a bundle's ZIP file as a stream, and checking one offline."""

import csv
import io
import lzma
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, Protocol

from lifecycle.errors import InvalidInput
from lifecycle.jsontext import Json
from lifecycle.keystore import signing
from lifecycle.objects.passing import PassingFile
from lifecycle.objects.streams import CHUNK_BYTES

MANIFEST = "manifest.json"
# What zipfile raises for a damaged file.
_BROKEN = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(KeyError, EOFError, RuntimeError, OSError, ValueError, OverflowError),
)


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Measuring(io.RawIOBase):
    """Passes bytes on, and keeps their number and digest."""

    def __init__(self, sink: Sink) -> None:
        self._sink, self._digest, self.size = sink, sha256(), 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._sink.write(data)
        self._digest.update(data)
        self.size += len(data)
        return len(data)

    def measured(self) -> Json:
        return {"bytes": self.size, "sha256": self._digest.hexdigest()}


class Archive:
    def __init__(self, sink: Sink) -> None:
        self.whole = Measuring(sink)
        self._zip = zipfile.ZipFile(self.whole, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._files: Json = {}

    @contextmanager
    def file(self, name: str) -> Iterator[Sink]:
        with self._zip.open(name, "w", force_zip64=True) as member:
            measuring = Measuring(member)
            with io.BufferedWriter(measuring, CHUNK_BYTES) as buffered:
                yield buffered
        self._files[name] = measuring.measured()

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        with self.file(name) as file:
            for chunk in chunks:
                file.write(chunk)

    def sign(self, manifest: Json) -> None:
        """Add the manifest, which lists every other file's digest."""
        self._zip.writestr(MANIFEST, signing.signed("manifest", manifest | {"files": self._files}))

    def close(self) -> None:
        self._zip.close()


class Spool(PassingFile):
    """Keeps one file of a bundle while another is written."""

    @cached_property
    def _stream(self) -> IO[bytes]:
        return self.open()

    def take(self, size: int) -> Iterator[bytes]:
        """The next so many bytes, from the start. It ends the writing."""
        for done in range(0, size, CHUNK_BYTES):
            yield self._stream.read(min(CHUNK_BYTES, size - done))


def csv_line(cells: Iterable[object]) -> bytes:
    """A cell that a spreadsheet would take for a formula gets an apostrophe in front."""
    line = io.StringIO()
    texts = ("" if cell is None else str(cell) for cell in cells)
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(_inert, texts))
    return line.getvalue().encode()


def _inert(text: str) -> str:
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return f"'{text}" if start in ("=", "+", "-", "@") or text[:1] in ("\t", "\r", "\n") else text


def verify_bundle(path: Path, public_pem: bytes) -> Json:
    """Give the manifest if it is genuine and the files are exactly those that it lists."""
    try:
        with zipfile.ZipFile(path) as bundle:
            with bundle.open(MANIFEST) as file:
                manifest = signing.verify(file.read(signing.LARGEST_SIGNED), "manifest", public_pem)
            if sorted(bundle.namelist()) != sorted([MANIFEST, *manifest["files"]]):
                raise InvalidInput("A file was added or removed.", code="bundle_changed")
            for name, listed in manifest["files"].items():
                if _digest_of(bundle, name, listed["bytes"]) != listed["sha256"]:
                    raise InvalidInput(f"{name} was changed.", code="bundle_changed")
    except _BROKEN as error:
        raise InvalidInput(f"This is not a whole bundle: {error}", code="malformed") from None
    return manifest


def _digest_of(bundle: zipfile.ZipFile, name: str, size: int) -> str | None:
    if bundle.getinfo(name).file_size != size:
        return None
    digest = sha256()
    with bundle.open(name) as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
