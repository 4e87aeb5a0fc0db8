"""The keys above all tenants: how they are kept, and changing that. It never gives a key out."""

import os
import tempfile
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import connections

from lifecycle.access.actor import Actor, Permission
from lifecycle.access.install import record_for_all, require_for_install, require_shell
from lifecycle.audit.events import Event
from lifecycle.catalog.tallies import Tallied
from lifecycle.errors import StoreRefused
from lifecycle.keystore import database, root_backends, signing
from lifecycle.keystore.keys import all_live_keys
from lifecycle.keystore.models import Escrow, FormerSigningKey, KekRotation, Pin, SigningKey
from lifecycle.keystore.root import root_file_text, root_secret
from lifecycle.keystore.root_backends import Backend
from lifecycle.keystore.rotation import rotations
from lifecycle.keystore.scratch import overwrite
from lifecycle.objects.drafts import sync_folder


class KeyStatus(NamedTuple):
    root_backend: Backend
    root_note: str
    # "sqlite" or "postgresql".
    key_store: str
    # The tenant's own, and its rotations, newest first.
    live_keys: int
    rotations: list[KekRotation]
    signing_key_sha256: str
    signing_key_since: datetime
    earlier_signing_keys: int
    escrows: list[Escrow]


@Tallied
def live_key_count(tenant_id: UUID) -> int:
    return all_live_keys(tenant_id).count()


def key_status(*, actor: Actor) -> KeyStatus:
    actor.require(Permission.OVERSEE)
    backend = root_backends.backend_of(root_file_text())
    return KeyStatus(
        backend,
        root_backends.NOTES[backend],
        connections[database.KEYS].vendor,
        live_key_count(actor.tenant_id),
        list(rotations(actor.tenant_id)[:20]),
        signing.public_key_digest(),
        SigningKey.objects.latest("created_at").created_at,
        FormerSigningKey.objects.count(),
        list(Escrow.objects.order_by("-issued_at")[:20]),
    )


def rotate_signing_key(*, actor: Actor) -> None:
    require_for_install(actor, Permission.MANAGE_TENANT)
    signing.replace_signing_key()
    database.scrub()
    record_for_all(actor, Event.SIGNING_KEY_ROTATED, "install", Pin.objects.get().install_id)


def move_root_key(backend: Backend, kms_key: str | None = None, *, actor: Actor) -> None:
    """It leaves its old place only once the new one has given it back."""
    require_shell(actor, Permission.MANAGE_TENANT)
    secret, old = root_secret(), root_file_text()
    new = root_backends.deposit(secret, backend, kms_key)
    if root_backends.fetch(new) != secret:
        raise StoreRefused(f"{backend.label} gave back another key, so nothing was changed.")
    write_root_file(new)
    record_for_all(actor, Event.ROOT_KEY_MOVED, "install", Pin.objects.get().install_id, backend)
    root_backends.withdraw(old)


def write_root_file(text: str) -> None:
    """Replace it whole, and overwrite what it held."""
    path = Path(settings.ROOT_KEY_FILE).resolve()
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            old = stack.enter_context(path.open("r+b")) if path.exists() else None
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=path.parent))
            with Path(folder, path.name).open("w") as draft:
                os.fchmod(draft.fileno(), 0o600)
                draft.write(f"{text}\n")
                draft.flush()
                os.fsync(draft.fileno())
            Path(draft.name).replace(path)
            sync_folder(path.parent)
            if old and not os.fstat(old.fileno()).st_nlink:
                overwrite(old)
    except OSError as error:
        raise StoreRefused(f"The root key's file can't be written: {error}") from None
