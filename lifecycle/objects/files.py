"""Where the encrypted bytes of an object, an export bundle or tiered segments are kept.

New ones go to S3 if it is deployed. The objects folder has the same layout, and is read first.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import IO
from uuid import UUID

from django.conf import settings

from lifecycle.errors import Damaged
from lifecycle.keystore.keys import Key, refuse_if_erased
from lifecycle.objects.drafts import BucketDraft, Draft, FileDraft
from lifecycle.objects.streams import opened_chunks, read_up_to
from lifecycle.stores.s3 import S3, Absent, Version

# Opens an object's stored bytes, given its tenant and its id.
Source = Callable[[UUID, UUID], AbstractContextManager[IO[bytes]]]
# While this is set, as in a restore drill, objects are read from it alone.
elsewhere: ContextVar[Source | None] = ContextVar("objects_elsewhere", default=None)
_LARGEST_FILE = 2**40


def folder_of(tenant_id: UUID) -> Path:
    return Path(settings.VAK_HOME.objects, tenant_id.hex)


def path_of(tenant_id: UUID, object_id: UUID) -> Path:
    return folder_of(tenant_id) / object_id.hex


def incoming_folder(tenant_id: UUID) -> Path:
    """Where a draft is until it is kept."""
    return folder_of(tenant_id) / "incoming"


def name_of(tenant_id: UUID, object_id: UUID | None = None) -> str:
    """An object's name in S3, or how all of the tenant's start."""
    return f"objects/{tenant_id.hex}/{object_id.hex if object_id else ''}"


@contextmanager
def drafting(tenant_id: UUID, object_id: UUID) -> Iterator[Draft]:
    """An erasure leaves its tombstone and then ends drafts. So it ends this one, or is seen."""
    if S3.is_deployed:
        S3.ready()
        draft: Draft = BucketDraft(name_of(tenant_id, object_id))
    else:
        draft = local_draft(tenant_id, object_id)
    with closing(draft):
        refuse_if_erased([tenant_id, object_id])
        yield draft


def local_draft(tenant_id: UUID, object_id: UUID) -> FileDraft:
    return FileDraft(incoming_folder(tenant_id) / object_id.hex, path_of(tenant_id, object_id))


def exists(tenant_id: UUID, object_id: UUID) -> bool:
    if (is_here := path_of(tenant_id, object_id).is_file()) or not S3.is_deployed:
        return is_here
    S3.ready()
    return S3.has(name_of(tenant_id, object_id))


def reading(tenant_id: UUID, object_id: UUID, key: Key) -> Iterator[bytes]:
    """A missing file is refused at once, not when the first chunk is taken."""

    def chunks() -> Iterator[bytes]:
        with opened(tenant_id, object_id) as file:
            yield b""
            yield from opened_chunks(file, key)

    started = chunks()
    next(started)
    return started


def read_span(tenant_id: UUID, object_id: UUID, span: range) -> bytes:
    if not 0 <= span.start < span.stop <= _LARGEST_FILE:
        raise Damaged("A stored place in a file can't be right.")
    with opened(tenant_id, object_id, span) as file:
        return read_up_to(file, len(span))


def stale_files(tenant_id: UUID, before: datetime) -> list[Path]:
    """Drafts in the folder that were last written to before then."""
    found = []
    for path in incoming_folder(tenant_id).glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < before.timestamp():
                found.append(path)
    return found


def stale_uploads(tenant_id: UUID, before: datetime) -> list[Version]:
    """Drafts in S3 that were begun before then. An id starts with its time in milliseconds."""
    S3.ready()
    start = name_of(tenant_id)
    newest = f"{start}{int(before.timestamp() * 1000):012x}"
    return [one for one in S3.uploads(start) if one.name < newest]


@contextmanager
def opened(tenant_id: UUID, object_id: UUID, span: range | None = None) -> Iterator[IO[bytes]]:
    if source := elsewhere.get():
        with source(tenant_id, object_id) as other:
            other.read(span.start if span else 0)
            yield other
        return
    file: IO[bytes] | None = None
    with suppress(FileNotFoundError):
        file = path_of(tenant_id, object_id).open("rb")
        file.seek(span.start if span else 0)
    is_remote = file is None and S3.is_deployed
    if is_remote:
        S3.ready()
        try:
            file = S3.open(name_of(tenant_id, object_id), span)
        except Absent:
            S3.confirm()
    if file is None:
        where = "S3 and the objects folder" if is_remote else "the objects folder"
        raise Damaged(f"Its file is missing from {where}.", code="object_missing")
    with closing(file), S3.translating() if is_remote else nullcontext():
        yield file
