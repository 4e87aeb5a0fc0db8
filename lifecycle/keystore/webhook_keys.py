"""The key of each webhook's URL and secret."""

import os
from uuid import UUID

from django.db.models import QuerySet

from lifecycle.keystore import database
from lifecycle.keystore.cipher import WRAPPED_ZEROS, Cipher, is_destroyed
from lifecycle.keystore.models import WebhookKey
from lifecycle.keystore.root import root_cipher


def seal(tenant_id: UUID, webhook_id: UUID, plaintext: bytes) -> bytes:
    wrapped = root_cipher().seal(os.urandom(32), b"webhook" + webhook_id.bytes)
    with database.writing(tenant_id):
        row, _ = WebhookKey.objects.get_or_create(
            id=webhook_id, defaults={"tenant_id": tenant_id, "wrapped": wrapped}
        )
    return _cipher(row).seal(plaintext, webhook_id.bytes)


def open_sealed(webhook_id: UUID, sealed: bytes) -> bytes | None:
    row = WebhookKey.objects.get(pk=webhook_id)
    return None if is_destroyed(bytes(row.wrapped)) else _cipher(row).open(sealed, row.id.bytes)


def live(tenant_id: UUID) -> QuerySet[WebhookKey]:
    return WebhookKey.objects.filter(tenant_id=tenant_id).exclude(wrapped=WRAPPED_ZEROS)


def destroy(keys: QuerySet[WebhookKey]) -> int:
    """Call it inside a key-store transaction."""
    return keys.update(wrapped=WRAPPED_ZEROS)


def _cipher(row: WebhookKey) -> Cipher:
    return Cipher(root_cipher().open(bytes(row.wrapped), b"webhook" + row.id.bytes))
