"""An object: bytes under a key of their own, which each user of the object keeps a copy of."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from hashlib import sha256
from uuid import UUID

import msgspec

from lifecycle.errors import TooLarge
from lifecycle.ids import new_id
from lifecycle.keystore.keys import new_secret, object_key, refuse_if_erased
from lifecycle.objects import files
from lifecycle.objects.drafts import Draft
from lifecycle.objects.streams import SealingWriter

MAX_OBJECT_BYTES = 16 * 1024**3
# An upload that has written nothing for this long was cut off, and is collected.
GRACE = timedelta(hours=24)
# A download looks for an erasure after this many chunks.
_CHECK_EVERY = 16
_received: dict[UUID, Draft] = {}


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
    """Encrypt a stream into a draft. Unless `keep` is called meanwhile, leaving removes it."""
    object_id, secret, digest, size = new_id(), new_secret(), sha256(), 0
    with files.drafting(tenant_id, object_id) as draft:
        file = SealingWriter(draft, object_key(tenant_id, object_id, secret))
        for chunk in chunks:
            if (size := size + len(chunk)) > MAX_OBJECT_BYTES:
                raise too_large()
            digest.update(chunk)
            file.write(chunk)
        file.finish()
        _received[object_id] = draft
        try:
            yield Blob(object_id, secret, size, digest.hexdigest())
        finally:
            del _received[object_id]


def keep(blob: Blob) -> None:
    """Call it once the object has a grant, so that whatever ends that grant finds the file."""
    _received[blob.id].keep()


def read(tenant_id: UUID, blob: Blob, key_id: UUID) -> Iterator[bytes]:
    """Decrypt it as it is taken. It stops if the key that granted it is destroyed meanwhile."""
    chunks = files.reading(tenant_id, blob.id, object_key(tenant_id, blob.id, blob.secret))

    def checked() -> Iterator[bytes]:
        for number, chunk in enumerate(chunks):
            if number % _CHECK_EVERY == 0:
                refuse_if_erased([tenant_id, key_id])
            yield chunk

    return checked()
