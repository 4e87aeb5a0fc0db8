"""Listing a ZIP archive, within limits. Nothing is ever unpacked to disk."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any, cast

from lifecycle.errors import InvalidInput, TooLarge
from lifecycle.importers.shape import File

MAX_ENTRIES = 200_000
MAX_UNPACKED = 64 * 1024**3
MAX_RATIO = 500
# Below this, any ratio is harmless.
_SMALL = 16 * 1024**2
_LARGEST_DIRECTORY = 32 * 1024**2
_CLIMBS = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
_ENCRYPTED, _UTF_8 = 1, 1 << 11

# What reading a damaged archive raises.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)


class _Bounded(io.BufferedReader):
    """`ZipFile` reads and lists the whole directory before its entries can be counted."""

    listing = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.listing and size and size > _LARGEST_DIRECTORY:
            raise TooLarge(f"The archive's list of files is over {_LARGEST_DIRECTORY >> 20} MiB.")
        return super().read(size)


def is_archive(file: File) -> bool:
    if not file.size:
        return False
    with file.open() as stream:
        return stream.read(4) in (b"PK\3\4", b"PK\5\6")


@contextmanager
def open_archive(file: File) -> Iterator[dict[str, File]]:
    """Its files, by their paths in it."""
    with _Bounded(cast(Any, file.open())) as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except (*DAMAGE, ValueError):
            raise InvalidInput(
                f"{file.name} is a ZIP archive that is damaged or cut off."
            ) from None
        stream.listing = False
        with archive:
            _check_size(file, archive.infolist())
            files: dict[str, File] = {}
            for entry in archive.infolist():
                path = _checked_path(file, entry)
                if path in files:
                    raise InvalidInput(f"{file.name} has two files named {path!r}.")
                if path and not path.endswith("/"):
                    opener = partial(_open, archive, entry)
                    files[path] = File(f"{file.name}/{path}", entry.file_size, opener)
            yield files


def _open(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.header_offset < 0:
        raise zipfile.BadZipFile("It starts before the archive does")
    return archive.open(entry)


def _check_size(file: File, entries: list[zipfile.ZipInfo]) -> None:
    """The sizes can be trusted, as `ZipFile` gives no more of an entry than it declares."""
    if len(entries) > MAX_ENTRIES:
        raise TooLarge(f"{file.name} has more than {MAX_ENTRIES:,} files. Import it as a folder.")
    total = sum(entry.file_size for entry in entries)
    if total > MAX_UNPACKED:
        raise TooLarge(f"{file.name} unpacks to more than {MAX_UNPACKED >> 30} GiB.")
    sizes = [(total, file.size), *((one.file_size, one.compress_size) for one in entries)]
    if any(unpacked > max(_SMALL, packed * MAX_RATIO) for unpacked, packed in sizes):
        raise TooLarge(
            f"{file.name}, or a file in it, unpacks to more than {MAX_RATIO} times its size."
        )


def _checked_path(file: File, entry: zipfile.ZipInfo) -> str:
    path = entry.filename.replace("\\", "/")
    if not entry.flag_bits & _UTF_8:
        with suppress(UnicodeError):  # Slack and macOS write UTF-8 names without saying so.
            path = path.encode("cp437").decode()
    if _CLIMBS.search(path):
        raise InvalidInput(f"{file.name} has a path that climbs out of it: {path[:200]!r}.")
    if entry.flag_bits & _ENCRYPTED:
        raise InvalidInput(f"{file.name} has a password. Unpack it, and import the folder.")
    # Python unpacks the other methods without a bound on memory.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInput(
            f"{file.name} isn't packed by Deflate. Unpack it, and import the folder."
        )
    return path.removeprefix("./")
