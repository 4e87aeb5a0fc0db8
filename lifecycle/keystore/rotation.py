"""Replacing a tenant's key-encryption key. Data keys are wrapped anew; content is untouched."""

import os
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID

from django.db import connections
from django.db.models import F, QuerySet

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import Damaged, StoreUnavailable
from lifecycle.hooks import wake_worker
from lifecycle.ids import new_id
from lifecycle.keystore import database
from lifecycle.keystore.cipher import WRAPPED_ZEROS, Cipher
from lifecycle.keystore.keys import all_live_keys
from lifecycle.keystore.models import FormerKek, IndexKey, KekRotation, TenantKey
from lifecycle.keystore.root import TenantKeys, wrap_kek

BATCH = 1000


def rotations(tenant_id: UUID) -> QuerySet[KekRotation]:
    return KekRotation.objects.filter(tenant_id=tenant_id).order_by("-started_at")


def under_way(tenant_id: UUID) -> KekRotation | None:
    return rotations(tenant_id).filter(finished_at=None).first()


def start_rotation(*, actor: Actor) -> KekRotation:
    """New keys are under the new one at once. While a rotation is under way, this gives that."""
    actor.require(Permission.MANAGE_TENANT)
    tenant_id = actor.tenant_id
    with database.writing(tenant_id):
        if rotation := under_way(tenant_id):
            return rotation
        old, secret = TenantKeys(tenant_id).kek, os.urandom(32)

        def rewrapped(wrapped: bytes | memoryview, name: bytes) -> bytes:
            context = name + tenant_id.bytes
            return Cipher(secret).seal(old.open(bytes(wrapped), context), context)

        for index_key in IndexKey.objects.filter(tenant_id=tenant_id).exclude(
            wrapped=WRAPPED_ZEROS
        ):
            index_key.wrapped = rewrapped(index_key.wrapped, b"index")
            index_key.save(update_fields=["wrapped"])
        rotation = KekRotation.objects.create(
            id=new_id(), tenant_id=tenant_id, cursor=UUID(int=0), started_at=clock.now()
        )
        row = TenantKey.objects.get(pk=tenant_id)
        FormerKek.objects.create(id=rotation.id, tenant_id=tenant_id, wrapped=row.wrapped_kek)
        row.wrapped_fingerprint_key = rewrapped(row.wrapped_fingerprint_key, b"fingerprint")
        row.wrapped_kek = wrap_kek(tenant_id, secret)
        row.save()
    log.record(actor, log.Fact(Event.KEK_ROTATING, "tenant", tenant_id, cause_id=rotation.id))
    wake_worker(tenant_id)
    return rotation


def go_on(tenant_id: UUID, has_time: Callable[[], bool]) -> None:
    """Each batch commits with its place, so a crash loses none."""
    while rewrap_batch(tenant_id):
        if not has_time():
            return
    if not database.scrub():
        raise StoreUnavailable("A reader has the key store's log open, so the old key is in it.")
    if rotation := under_way(tenant_id):
        rotations(tenant_id).filter(pk=rotation.id).update(finished_at=clock.now())
        fact = log.Fact(Event.KEK_ROTATED, "tenant", tenant_id, amount=rotation.rewrapped)
        log.record(Actor.system(tenant_id), fact._replace(cause_id=rotation.id))


def rewrap_batch(tenant_id: UUID) -> bool:
    """False once none is left, and the old key is destroyed."""
    with database.writing(tenant_id):
        if (rotation := under_way(tenant_id)) is None:
            return False
        kek, changes = TenantKeys(tenant_id).kek, []
        ahead = all_live_keys(tenant_id).filter(id__gt=rotation.cursor).order_by("id")
        rows = list(ahead.values_list("id", "subject_id", "wrapped")[:BATCH])
        if not rows:
            FormerKek.objects.filter(pk=rotation.id).update(wrapped=WRAPPED_ZEROS)
            return False
        for key_id, subject_id, wrapped in rows:
            context = tenant_id.bytes + subject_id.bytes + key_id.bytes
            with suppress(Damaged):  # Neither key opens it, and the integrity check names it.
                secret = kek.open(bytes(wrapped), context)
                changes.append((kek.current.seal(secret, context), key_id.hex))
        with connections[database.KEYS].cursor() as cursor:
            cursor.executemany("UPDATE keystore_datakey SET wrapped = %s WHERE id = %s", changes)
        progress = {"cursor": rows[-1][0], "rewrapped": F("rewrapped") + len(changes)}
        rotations(tenant_id).filter(pk=rotation.id).update(**progress)
    return True
