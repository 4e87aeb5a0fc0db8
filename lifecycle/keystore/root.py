"""The root key, and the tenant keys directly under it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from uuid import UUID

from django.conf import settings

from lifecycle.errors import Damaged, Gone, StoreRefused
from lifecycle.keystore import database, root_backends
from lifecycle.keystore.cipher import Cipher, fingerprint, is_destroyed
from lifecycle.keystore.models import TenantKey, Tombstone

_CURRENT = "SELECT wrapped_kek, wrapped_fingerprint_key FROM keystore_tenantkey WHERE id = %s"
# In one statement, so that they are of the same moment in a rotation.
_WITH_FORMER = """
    SELECT t.wrapped_kek, f.wrapped FROM keystore_tenantkey t
    LEFT JOIN keystore_formerkek f ON f.tenant_id = t.id WHERE t.id = %s
"""
_lent: ContextVar[bytes | None] = ContextVar("lent_root_key", default=None)


def root_file_text() -> str:
    try:
        return Path(settings.ROOT_KEY_FILE).read_text().strip()
    except (OSError, ValueError) as error:
        raise StoreRefused(
            f"The root key at {settings.ROOT_KEY_FILE} can't be read: {error}"
        ) from None


@cache
def _read_root(path: Path) -> bytes:
    """Moving the key doesn't change it, so a process never has to ask again."""
    try:
        secret = root_backends.fetch(root_file_text())
        Cipher(secret)
    except (KeyError, ValueError):
        raise StoreRefused(f"The root key at {path} can't be read: it is malformed.") from None
    return secret


def root_secret() -> bytes:
    return _lent.get() or _read_root(settings.ROOT_KEY_FILE)


_cipher_of = cache(Cipher)


def root_cipher() -> Cipher:
    return _cipher_of(root_secret())


@contextmanager
def lending(secret: bytes) -> Iterator[None]:
    """Use a root key that this machine has yet to be given."""
    token = _lent.set(secret)
    try:
        yield
    finally:
        _lent.reset(token)


def wrap_kek(tenant_id: UUID, kek: bytes) -> bytes:
    return root_cipher().seal(kek, b"kek" + tenant_id.bytes)


def create_tenant_keys(tenant_id: UUID) -> None:
    kek = os.urandom(32)
    TenantKey.objects.create(
        id=tenant_id,
        wrapped_kek=wrap_kek(tenant_id, kek),
        wrapped_fingerprint_key=Cipher(kek).seal(os.urandom(32), b"fingerprint" + tenant_id.bytes),
    )


class Kek:
    """A tenant's key-encryption key. A rotation may replace it during a request."""

    def __init__(self, tenant_id: UUID, wrapped: bytes) -> None:
        self._tenant_id, self._wrapped = tenant_id, wrapped
        self.current = self._unwrapped(wrapped)
        self._others: dict[bytes, Cipher] = {}

    def open(self, sealed: bytes, context: bytes) -> bytes:
        try:
            return self.current.open(sealed, context)
        except Damaged:
            for _ in range(2):
                for cipher in (*self._others.values(), self.current):
                    with suppress(Damaged):
                        return cipher.open(sealed, context)
                self.refresh()
            raise

    def open_each(self, records: Sequence[tuple[bytes, bytes, bytes, bytes]]) -> list[bytes]:
        with suppress(Damaged):
            return self.current.open_each(records)
        return [Cipher(self.open(*one[:2])[:32]).open(*one[2:]) for one in records]

    def refresh(self) -> Cipher:
        """Wrap only with what this gives inside the key store's write transaction."""
        rows = database.query(_WITH_FORMER, [self._tenant_id.hex])
        if is_destroyed(newest := rows[0][0]):
            raise _gone(self._tenant_id)
        if newest != self._wrapped:
            self._others[self._wrapped] = self.current
            self._wrapped, self.current = newest, self._unwrapped(newest)
        for _, wrapped in rows:
            if wrapped and not is_destroyed(wrapped) and wrapped not in self._others:
                self._others[wrapped] = self._unwrapped(wrapped)
        return self.current

    def _unwrapped(self, wrapped: bytes) -> Cipher:
        return Cipher(root_cipher().open(wrapped, b"kek" + self._tenant_id.bytes))


class TenantKeys:
    """A tenant's unwrapped keys, for the length of one request or job."""

    def __init__(self, tenant_id: UUID) -> None:
        rows = database.query(_CURRENT, [tenant_id.hex])
        if not rows:
            raise Damaged("The key store has no key for this tenant.", code="key_missing")
        ((wrapped_kek, self._wrapped_fingerprint_key),) = rows
        if is_destroyed(wrapped_kek):
            raise _gone(tenant_id)
        self.tenant_id = tenant_id
        # The id of each piece's key that was made with these, and of its node.
        self.made: dict[UUID, UUID] = {}
        self.kek = Kek(tenant_id, wrapped_kek)

    def fingerprint(self, domain: bytes, data: bytes) -> UUID:
        key = self.kek.open(self._wrapped_fingerprint_key, b"fingerprint" + self.tenant_id.bytes)
        return UUID(bytes=fingerprint(key, domain + b"\0" + data))


def _gone(tenant_id: UUID) -> Gone:
    stone = Tombstone.objects.get(subject_id=tenant_id)
    return Gone(stone.at, stone.request_id, stone.cause)
