"""The root key, and the tenant keys directly under it."""

import os
from functools import cache
from pathlib import Path
from uuid import UUID

from django.conf import settings

from lifecycle.errors import Damaged, Gone, StoreRefused
from lifecycle.keystore import database
from lifecycle.keystore.cipher import Cipher, fingerprint, is_destroyed
from lifecycle.keystore.models import TenantKey, Tombstone


@cache
def _read_root(path: Path) -> Cipher:
    try:
        return Cipher(bytes.fromhex(path.read_text()))
    except (OSError, ValueError) as error:
        raise StoreRefused(f"The root key at {path} can't be read: {error}") from None


def root_cipher() -> Cipher:
    return _read_root(settings.ROOT_KEY_FILE)


def create_tenant_keys(tenant_id: UUID) -> None:
    kek = os.urandom(32)
    TenantKey.objects.create(
        id=tenant_id,
        wrapped_kek=root_cipher().seal(kek, b"kek" + tenant_id.bytes),
        wrapped_fingerprint_key=Cipher(kek).seal(os.urandom(32), b"fingerprint" + tenant_id.bytes),
    )


class TenantKeys:
    """A tenant's unwrapped keys, for the length of one request or job."""

    def __init__(self, tenant_id: UUID) -> None:
        rows = database.query(
            "SELECT wrapped_kek, wrapped_fingerprint_key FROM keystore_tenantkey WHERE id = %s",
            [tenant_id.hex],
        )
        if not rows:
            raise Damaged("The key store has no key for this tenant.", code="key_missing")
        ((wrapped_kek, self._wrapped_fingerprint_key),) = rows
        if is_destroyed(wrapped_kek):
            stone = Tombstone.objects.get(subject_id=tenant_id)
            raise Gone(stone.at, stone.request_id, stone.cause)
        self.tenant_id = tenant_id
        # The id of each piece's key that was made with these, and of its node.
        self.made: dict[UUID, UUID] = {}
        self.kek = Cipher(root_cipher().open(wrapped_kek, b"kek" + tenant_id.bytes))

    def fingerprint(self, domain: bytes, data: bytes) -> UUID:
        key = self.kek.open(self._wrapped_fingerprint_key, b"fingerprint" + self.tenant_id.bytes)
        return UUID(bytes=fingerprint(key, domain + b"\0" + data))
