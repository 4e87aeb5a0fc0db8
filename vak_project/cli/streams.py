"""Streaming bytes from and to this machine's files, standard input and standard output."""

import codecs
import os
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

import click

from lifecycle import phrases
from lifecycle.errors import InvalidInput, TooLarge
from lifecycle.objects.blobs import Blob
from lifecycle.objects.streams import CHUNK_BYTES, read_up_to
from lifecycle.pieces.bodies import Body
from lifecycle.pieces.opening import Opened
from vak_project.cli.calls import Call, printable

STANDARD = "-"
source_path = click.Path(exists=True, dir_okay=False, allow_dash=True)
destination_option = click.option(
    "--to",
    type=click.Path(allow_dash=True),
    default=STANDARD,
    help="A new file, or a folder. Default: standard output.",
)


class Source(NamedTuple):
    chunks: Iterator[bytes]
    # Standard input has no name, and its size counts as 0.
    name: str | None
    size: int


@contextmanager
def explained(what: object, verb: str) -> Iterator[None]:
    """Turn this machine's failure to read or write into a refusal."""
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{what} can't be {verb}: {error.strerror}", code="bad_path") from None


def whole(path: str | Path, most: int) -> bytes:
    """A file that has to fit in memory. `-` is standard input."""
    with explained(path, "read"), click.open_file(str(path), "rb") as file:
        data = read_up_to(file, most + 1)
    if len(data) > most:
        raise TooLarge(f"{path} is too large: the limit is {most >> 20} MiB.")
    return data


@contextmanager
def cleaning_up() -> Iterator[None]:
    """Have SIGTERM unwind as Ctrl-C does, so that no draft stays behind."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def reading(path: str | Path) -> Iterator[Source]:
    with explained(path, "read"):
        file = click.open_file(path if path == STANDARD else Path(path).absolute(), "rb")
    name, size = (None, 0) if path == STANDARD else (Path(path).name, Path(path).stat().st_size)
    with file, cleaning_up(), explained(path, "stored"):
        yield Source(_chunks(file, path), name, size)


def deliver(call: Call, piece: Opened[Body], blob: Blob, name: str, to: str) -> None:
    """Carry out `destination_option`."""
    if to == STANDARD:
        if call.as_json:
            raise click.UsageError("With --json, say where to save it with --to.")
        write_out(piece.read(blob))
        return
    path = Path(to)
    with explained(path, "written"):
        if path.is_dir():
            path /= PureWindowsPath(name).name or "file"
        if os.path.lexists(path):
            raise InvalidInput(f"{path} exists already.", code="bad_path")
    save(piece.read(blob), path)
    call.show(
        {"path": printable(str(path)), "bytes": blob.size, "sha256": blob.sha256},
        f"Saved {phrases.size(blob.size)} as {path}.",
    )


def write_out(chunks: Iterable[bytes]) -> None:
    """A pipe or a file gets the exact bytes, and a terminal only what is safe to show."""
    if sys.stdout.isatty():
        for text in codecs.iterdecode(chunks, "utf-8", "replace"):
            click.echo(printable(text.replace("\r\n", "\n")), nl=False)
        return
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise click.ClickException(f"The output can't be written: {error.strerror}") from None


def save(chunks: Iterable[bytes], path: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    with (
        explained(path, "written"),
        cleaning_up(),
        tempfile.TemporaryDirectory(prefix=".vak-", dir=path.parent) as folder,
    ):
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with draft.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def _chunks(file: IO[bytes], path: str | Path) -> Iterator[bytes]:
    with explained(path, "read"):
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
