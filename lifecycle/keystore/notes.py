"""Free text that explains a decision, such as a hold's reason. It is content, so encrypted."""

from uuid import UUID

from lifecycle.errors import Damaged
from lifecycle.jsontext import check_text
from lifecycle.keystore.keys import KeySpec, open_keys, provide_keys
from lifecycle.keystore.models import KeyPurpose
from lifecycle.keystore.root import TenantKeys

LONGEST_NOTE = 2000


def seal_note(tenant_id: UUID, subject_id: UUID, field: str, text: str) -> bytes:
    plaintext = check_text(text, "reason", LONGEST_NOTE).encode()
    (key,) = provide_keys(TenantKeys(tenant_id), [KeySpec(KeyPurpose.NOTE, subject_id)])
    return key.seal(plaintext, field.encode())


def open_note(tenant_id: UUID, subject_id: UUID, field: str, sealed: bytes) -> str:
    keys = open_keys(TenantKeys(tenant_id), [subject_id])[subject_id]
    if not keys:
        raise Damaged("The key store has no key for this note.", code="key_missing")
    return keys[0].open(sealed, field.encode()).decode()
