"""Making and opening data keys."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from lifecycle.errors import Damaged, Gone
from lifecycle.ids import new_id
from lifecycle.keystore import database
from lifecycle.keystore.cipher import Cipher, fingerprint, is_destroyed
from lifecycle.keystore.models import DataKey, KeyPurpose, KeySource, ObjectGrant, Tombstone
from lifecycle.keystore.root import TenantKeys

# 32 bytes for AES and 16 for fingerprints, so that both die together.
_KEY_BYTES = 48
ZEROS = bytes(1 + 12 + _KEY_BYTES + 16)
_COLUMNS = (
    "id",
    "tenant_id",
    "purpose",
    "subject_id",
    "space_id",
    "agent_id",
    "person_id",
    "wrapped",
)
_SOURCE_COLUMNS = ("tenant_id", "node_id", "key_id", "source_id", "source_key_id")


class KeySpec(NamedTuple):
    """What a key protects. A subject has one key for each person in it."""

    purpose: KeyPurpose
    subject_id: UUID
    person_id: UUID | None = None
    space_id: UUID | None = None
    agent_id: UUID | None = None


class Source(NamedTuple):
    node_id: UUID
    key_id: UUID


class Key:
    """An unwrapped data key. Never keep one past the request or job that needed it."""

    def __init__(self, key_id: UUID, person_id: UUID | None, secret: bytes, context: bytes) -> None:
        self.id = key_id
        self.person_id = person_id
        self._cipher = Cipher(secret[:32])
        self._fingerprint_key = secret[32:]
        self._context = context

    def seal(self, plaintext: bytes, record: bytes, *, compress: bool = False) -> bytes:
        """Encrypt, binding the tenant, the subject and the id of the record that holds it."""
        return self._cipher.seal(plaintext, self._context + record, compress=compress)

    def open(self, sealed: bytes, record: bytes) -> bytes:
        return self._cipher.open(sealed, self._context + record)

    def fingerprint(self, data: bytes, size: int = 16) -> bytes:
        return fingerprint(self._fingerprint_key, data, size)


def object_key(tenant_id: UUID, object_id: UUID, secret: bytes) -> Key:
    """An object's key has no row. Each user of the object seals the secret under their own."""
    return Key(object_id, None, secret, tenant_id.bytes + object_id.bytes)


def new_secret() -> bytes:
    return os.urandom(_KEY_BYTES)


def passing_key() -> Key:
    """A key that is stored nowhere, for a file that must not outlive its job."""
    return Key(new_id(), None, new_secret(), b"")


def open_keys(tenant: TenantKeys, subject_ids: Collection[UUID]) -> dict[UUID, list[Key]]:
    """The live keys of each subject, oldest first."""
    found: dict[UUID, list[Key]] = defaultdict(list)
    if not subject_ids:
        return found
    rows = database.query(
        "SELECT id, subject_id, person_id, wrapped FROM keystore_datakey WHERE tenant_id = %s "
        f"AND subject_id IN ({','.join(['%s'] * len(subject_ids))}) ORDER BY id",
        [tenant.tenant_id.hex, *(subject.hex for subject in subject_ids)],
    )
    for raw_id, raw_subject, person, wrapped in rows:
        if not is_destroyed(wrapped):
            key_id, subject_id = database.as_uuid(raw_id), database.as_uuid(raw_subject)
            context = tenant.tenant_id.bytes + subject_id.bytes
            secret = tenant.kek.open(wrapped, context + key_id.bytes)
            found[subject_id].append(
                Key(key_id, person and database.as_uuid(person), secret, context)
            )
    return found


def wrapped_keys(key_ids: Sequence[str]) -> list[tuple[Any, ...]]:
    """The id and the wrapped key of each that wasn't destroyed, in order of id. Ids are hex."""
    statement = f"SELECT {database.as_hex('id')}, wrapped FROM keystore_datakey WHERE id"
    rows = database.query_among(statement, key_ids)
    if len(rows) < len(key_ids):
        raise Damaged("A key is missing, and nobody erased it.", code="key_missing")
    return sorted([row for row in rows if row[1] != ZEROS])


def open_each(
    tenant: TenantKeys, records: Sequence[tuple[bytes, bytes, bytes]], name: bytes
) -> list[bytes]:
    """Open many records, each under its own key, without making an object for each key.

    Each is a wrapped key, the ids of its node and of that key, and a ciphertext.
    """
    own = tenant.tenant_id.bytes
    return tenant.kek.open_each(
        [(key, own + ids, sealed, own + ids[:16] + name) for key, ids, sealed in records]
    )


def provide_keys(tenant: TenantKeys, specs: Sequence[KeySpec]) -> list[Key]:
    """Give the key for each spec, making those that are missing. They are durable on return."""
    with database.writing(tenant.tenant_id):
        refuse_if_erased([tenant.tenant_id, *_scopes(specs)])
        keys = {
            (subject_id, key.person_id): key
            for subject_id, ring in open_keys(tenant, {s.subject_id for s in specs}).items()
            for key in ring
        }
        rows, kek = [], tenant.kek.refresh()
        for spec in specs:
            if (spec.subject_id, spec.person_id) in keys:
                continue
            keys[spec.subject_id, spec.person_id], row = _make(tenant, kek, spec)
            rows.append(row)
        database.insert(DataKey, _COLUMNS, rows)
    return [keys[spec.subject_id, spec.person_id] for spec in specs]


def new_keys(
    tenant: TenantKeys, specs: Sequence[KeySpec], sources: Collection[Source]
) -> list[Key]:
    """A key for one piece of each node, all derived from the same keys."""
    with database.writing(tenant.tenant_id):
        refuse_if_erased([tenant.tenant_id, *_scopes(specs), *(one.key_id for one in sources)])
        kek = tenant.kek.refresh()
        made = [_make(tenant, kek, spec) for spec in specs]
        database.insert(DataKey, _COLUMNS, [row for _, row in made])
        edges = [
            (tenant.tenant_id.hex, spec.subject_id.hex, key.id.hex, node_id.hex, key_id.hex)
            for spec, (key, _) in zip(specs, made, strict=True)
            for node_id, key_id in sources
        ]
        if edges:
            database.insert(KeySource, _SOURCE_COLUMNS, edges)
    tenant.made |= {key.id: spec.subject_id for spec, (key, _) in zip(specs, made, strict=True)}
    return [key for key, _ in made]


def discard_made(tenant: TenantKeys) -> None:
    """Overwrite the keys of a write that was surely rolled back. Nothing was stored under them."""
    if tenant.made:
        own = {"node_id__among": tenant.made.values(), "key_id__among": tenant.made}
        with database.writing(tenant.tenant_id):
            DataKey.objects.filter(id__among=tenant.made).update(wrapped=ZEROS)
            KeySource.objects.filter(**own).delete()
            ObjectGrant.objects.filter(**own).delete()


def _scopes(specs: Sequence[KeySpec]) -> set[UUID]:
    return {scope for spec in specs for scope in spec[1:] if isinstance(scope, UUID)}


def _make(tenant: TenantKeys, kek: Cipher, spec: KeySpec) -> tuple[Key, tuple[object, ...]]:
    key_id, secret = new_id(), new_secret()
    context = tenant.tenant_id.bytes + spec.subject_id.bytes
    owners = (spec.space_id, spec.agent_id, spec.person_id)
    return Key(key_id, spec.person_id, secret, context), (
        key_id.hex,
        tenant.tenant_id.hex,
        spec.purpose.value,
        spec.subject_id.hex,
        *(owner and owner.hex for owner in owners),
        kek.seal(secret, context + key_id.bytes),
    )


def refuse_if_erased(subject_ids: Collection[UUID]) -> None:
    for subject_id in erased_among(subject_ids):
        stone = Tombstone.objects.get(pk=subject_id)
        raise Gone(stone.at, stone.request_id, stone.cause)


def erased_among(subject_ids: Collection[UUID]) -> set[UUID]:
    statement = "SELECT subject_id FROM keystore_tombstone WHERE subject_id"
    rows = database.query_among(statement, [one.hex for one in subject_ids]) if subject_ids else ()
    return {database.as_uuid(row[0]) for row in rows}


def all_live_keys(tenant_id: UUID) -> QuerySet[DataKey]:
    return DataKey.objects.filter(tenant_id=tenant_id).exclude(wrapped=ZEROS)


def live_keys(tenant_id: UUID, subject_ids: Collection[UUID]) -> QuerySet[DataKey]:
    return all_live_keys(tenant_id).filter(subject_id__among=subject_ids)
