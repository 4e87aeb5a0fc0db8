"""Where a node's encrypted file is kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

from django.conf import settings

from lifecycle.errors import Damaged
from lifecycle.keystore.keys import Key
from lifecycle.objects.streams import SealingWriter, opened_chunks


def folder_of(tenant_id: UUID) -> Path:
    return Path(settings.VAK_HOME.objects, tenant_id.hex)


def path_of(tenant_id: UUID, node_id: UUID) -> Path:
    return folder_of(tenant_id) / node_id.hex


@contextmanager
def writing(tenant_id: UUID, node_id: UUID, key: Key) -> Iterator[SealingWriter]:
    """The file is durable on leaving, or absent after an error."""
    path = path_of(tenant_id, node_id)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with path.open("wb") as file:
            writer = SealingWriter(file, key)
            yield writer
            writer.finish()
            os.fsync(file.fileno())
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def reading(tenant_id: UUID, node_id: UUID, key: Key) -> Iterator[bytes]:
    """A missing file is refused at once, not when the first chunk is taken."""
    path = path_of(tenant_id, node_id)
    if not path.is_file():
        raise Damaged("Its file is missing from the objects folder.", code="object_missing")

    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from opened_chunks(file, key)

    return chunks()
