"""Free text that goes with a decision, such as a hold's reason. It is content, so encrypted."""

from collections.abc import Iterable
from typing import TypeVar
from uuid import UUID

import msgspec

from lifecycle.errors import Damaged
from lifecycle.jsontext import check_text
from lifecycle.keystore.keys import Key, KeySpec, open_keys, provide_keys, refuse_if_erased
from lifecycle.keystore.models import KeyPurpose
from lifecycle.keystore.root import TenantKeys

LONGEST_NOTE = 2000
_AT_ONCE = 1000
Value = TypeVar("Value")
Sealed = bytes | memoryview


class Notes:
    """The keys of several subjects' notes, fetched together."""

    def __init__(self, tenant_id: UUID, subject_ids: Iterable[UUID]) -> None:
        tenant, ids = TenantKeys(tenant_id), [*subject_ids]
        self._keys: dict[UUID, list[Key]] = {}
        for start in range(0, len(ids), _AT_ONCE):
            self._keys |= open_keys(tenant, ids[start : start + _AT_ONCE])

    def text(self, subject_id: UUID, field: str, sealed: Sealed) -> str:
        return self._open(subject_id, field, sealed).decode()

    def value(self, subject_id: UUID, field: str, sealed: Sealed, kind: type[Value]) -> Value:
        return msgspec.json.decode(self._open(subject_id, field, sealed), type=kind)

    def _open(self, subject_id: UUID, field: str, sealed: Sealed) -> bytes:
        if not (keys := self._keys.get(subject_id)):
            refuse_if_erased([subject_id])
            raise Damaged("The key store has no key for this note.", code="key_missing")
        return keys[0].open(bytes(sealed), field.encode())


def check_reason(text: str) -> str:
    return check_text(text, "reason", LONGEST_NOTE)


def seal_note(tenant_id: UUID, subject_id: UUID, field: str, text: str) -> bytes:
    return _seal(tenant_id, subject_id, field, check_reason(text).encode())


def open_note(tenant_id: UUID, subject_id: UUID, field: str, sealed: Sealed) -> str:
    return Notes(tenant_id, [subject_id]).text(subject_id, field, sealed)


def seal_value(tenant_id: UUID, subject_id: UUID, field: str, value: object) -> bytes:
    return _seal(tenant_id, subject_id, field, msgspec.json.encode(value))


def open_value(
    tenant_id: UUID, subject_id: UUID, field: str, sealed: Sealed, kind: type[Value]
) -> Value:
    return Notes(tenant_id, [subject_id]).value(subject_id, field, sealed, kind)


def _seal(tenant_id: UUID, subject_id: UUID, field: str, plaintext: bytes) -> bytes:
    (key,) = provide_keys(TenantKeys(tenant_id), [KeySpec(KeyPurpose.NOTE, subject_id)])
    return key.seal(plaintext, field.encode())
