"""An object: bytes under a key of their own, which each user of the object keeps a copy of."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from uuid import UUID

import msgspec

from lifecycle.errors import Conflict, TooLarge
from lifecycle.ids import new_id
from lifecycle.keystore.keys import new_secret, object_key, refuse_if_erased
from lifecycle.objects import files

MAX_OBJECT_BYTES = 16 * 1024**3
# An upload that has written nothing for this long was cut off, and is collected.
GRACE = timedelta(hours=24)
# A download looks for an erasure after this many chunks.
_CHECK_EVERY = 16


class Blob(msgspec.Struct, frozen=True):
    """A grant on an object. It has the object's key, so it is only ever stored sealed."""

    id: UUID
    secret: bytes
    size: int
    sha256: str


def too_large() -> TooLarge:
    return TooLarge(f"A file may have at most {MAX_OBJECT_BYTES >> 30} GiB.")


@contextmanager
def received(tenant_id: UUID, chunks: Iterable[bytes]) -> Iterator[Blob]:
    """Encrypt a stream to disk. Unless `keep` is called meanwhile, leaving removes it."""
    object_id, secret, digest, size = new_id(), new_secret(), sha256(), 0
    path = files.incoming_folder(tenant_id) / object_id.hex
    try:
        with files.writing(path, object_key(tenant_id, object_id, secret)) as file:
            for chunk in chunks:
                if (size := size + len(chunk)) > MAX_OBJECT_BYTES:
                    raise too_large()
                digest.update(chunk)
                file.write(chunk)
        yield Blob(object_id, secret, size, digest.hexdigest())
    finally:
        path.unlink(missing_ok=True)


def keep(tenant_id: UUID, blob: Blob) -> None:
    """Call it once the object has a grant, so that whatever ends that grant finds the file."""
    path = files.path_of(tenant_id, blob.id)
    try:
        (files.incoming_folder(tenant_id) / blob.id.hex).rename(path)
    except FileNotFoundError:
        raise Conflict("The upload stalled for too long. Send it again.") from None
    files.sync_folder(path.parent)


def is_stored(tenant_id: UUID, blob: Blob) -> bool:
    return files.path_of(tenant_id, blob.id).is_file()


def read(tenant_id: UUID, blob: Blob, key_id: UUID) -> Iterator[bytes]:
    """Decrypt it as it is taken. It stops if the key that granted it is destroyed meanwhile."""
    chunks = files.reading(tenant_id, blob.id, object_key(tenant_id, blob.id, blob.secret))

    def checked() -> Iterator[bytes]:
        for number, chunk in enumerate(chunks):
            if number % _CHECK_EVERY == 0:
                refuse_if_erased([tenant_id, key_id])
            yield chunk

    return checked()


def abandoned(tenant_id: UUID, now: datetime) -> list[Path]:
    """Uploads that never got a grant, and whose grace has ended."""
    found = []
    for path in files.incoming_folder(tenant_id).glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < (now - GRACE).timestamp():
                found.append(path)
    return found
