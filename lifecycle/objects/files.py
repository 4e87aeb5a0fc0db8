"""Where the encrypted file of an object or an export bundle is kept."""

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


def incoming_folder(tenant_id: UUID) -> Path:
    """Where an upload is until it has a grant. Its key is then only in memory."""
    return folder_of(tenant_id) / "incoming"


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def writing(path: Path, key: Key) -> Iterator[SealingWriter]:
    """The file is durable on leaving, or absent after an error."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, exist_ok=True)
    try:
        with path.open("wb") as file:
            writer = SealingWriter(file, key)
            yield writer
            writer.finish()
            os.fsync(file.fileno())
        sync_folder(path.parent)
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
