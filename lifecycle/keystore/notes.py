"""Free text that goes with a decision, such as a hold's reason. It is content, so encrypted."""

from typing import TypeVar
from uuid import UUID

import msgspec

from lifecycle.errors import Damaged
from lifecycle.jsontext import check_text
from lifecycle.keystore.keys import KeySpec, open_keys, provide_keys, refuse_if_erased
from lifecycle.keystore.models import KeyPurpose
from lifecycle.keystore.root import TenantKeys

LONGEST_NOTE = 2000
Value = TypeVar("Value")
Sealed = bytes | memoryview


def check_reason(text: str) -> str:
    return check_text(text, "reason", LONGEST_NOTE)


def seal_note(tenant_id: UUID, subject_id: UUID, field: str, text: str) -> bytes:
    return _seal(tenant_id, subject_id, field, check_reason(text).encode())


def open_note(tenant_id: UUID, subject_id: UUID, field: str, sealed: Sealed) -> str:
    return _open(tenant_id, subject_id, field, sealed).decode()


def seal_value(tenant_id: UUID, subject_id: UUID, field: str, value: object) -> bytes:
    return _seal(tenant_id, subject_id, field, msgspec.json.encode(value))


def open_value(
    tenant_id: UUID, subject_id: UUID, field: str, sealed: Sealed, kind: type[Value]
) -> Value:
    return msgspec.json.decode(_open(tenant_id, subject_id, field, sealed), type=kind)


def _seal(tenant_id: UUID, subject_id: UUID, field: str, plaintext: bytes) -> bytes:
    (key,) = provide_keys(TenantKeys(tenant_id), [KeySpec(KeyPurpose.NOTE, subject_id)])
    return key.seal(plaintext, field.encode())


def _open(tenant_id: UUID, subject_id: UUID, field: str, sealed: Sealed) -> bytes:
    keys = open_keys(TenantKeys(tenant_id), [subject_id])[subject_id]
    if not keys:
        refuse_if_erased([subject_id])
        raise Damaged("The key store has no key for this note.", code="key_missing")
    return keys[0].open(bytes(sealed), field.encode())
