"""Generations of the search index's key.

Old database pages keep the word fingerprints of erased content. Only destroying the key that
made them stops someone from testing guesses against those pages.
"""

import os
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from lifecycle import clock
from lifecycle.keystore import database
from lifecycle.keystore.cipher import is_destroyed
from lifecycle.keystore.models import IndexKey, IndexKeyDeadline
from lifecycle.keystore.root import TenantKeys

_KEYS = "SELECT id, wrapped FROM keystore_indexkey WHERE tenant_id = %s ORDER BY id"


def generations(tenant_id: UUID) -> QuerySet[IndexKey]:
    """Those not yet known to be gone from every file, oldest first."""
    keys = IndexKey.objects.filter(tenant_id=tenant_id, deadline__destroyed_at=None)
    return keys.order_by("id")


def open_index_keys(tenant: TenantKeys) -> dict[int, bytes]:
    """Each usable generation's key. The last one is for writing."""
    return {
        generation: tenant.kek.open(wrapped, b"index" + tenant.tenant_id.bytes)
        for generation, wrapped in database.query(_KEYS, [tenant.tenant_id.hex])
        if not is_destroyed(wrapped)
    }


def add_generation(tenant: TenantKeys) -> None:
    with database.writing(tenant.tenant_id):
        wrapped = tenant.kek.refresh().seal(os.urandom(32), b"index" + tenant.tenant_id.bytes)
        IndexKey.objects.create(tenant_id=tenant.tenant_id, wrapped=wrapped)


def set_deadline(tenant_id: UUID, replace_by: datetime) -> None:
    """Have every present generation gone by then. An earlier deadline stands."""
    for key in generations(tenant_id):
        IndexKeyDeadline.objects.get_or_create(key=key, defaults={"replace_by": replace_by})
        later = IndexKeyDeadline.objects.filter(key=key, replace_by__gt=replace_by)
        later.update(replace_by=replace_by)


def deadlines(tenant_id: UUID) -> dict[int, datetime | None]:
    return dict(generations(tenant_id).values_list("id", "deadline__replace_by"))


def destroy_generation(tenant_id: UUID, generation: int) -> bool:
    """Overwrite one generation. False if its bytes may linger, so that it is tried again."""
    with database.writing(tenant_id):
        key = IndexKey.objects.get(tenant_id=tenant_id, id=generation)
        key.wrapped = bytes(len(key.wrapped))
        key.save(update_fields=["wrapped"])
    if not database.scrub():
        return False
    IndexKeyDeadline.objects.filter(key=key).update(destroyed_at=clock.now())
    return True
